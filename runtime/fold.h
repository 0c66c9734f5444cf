#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace sardonyx {

/// Computes each node whose inputs are all constant, makes its outputs constants and removes it. Values keep
/// their ids. A node stays if it is random, if it fails, or if its outputs would be more than `max_growth`
/// bytes larger than its inputs. Subgraphs are left alone.
void fold_constants(Graph& graph, std::int64_t max_growth);

}  // namespace sardonyx
