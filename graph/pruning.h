#pragma once

#include <vector>

#include "graph/graph.h"

namespace sardonyx {

/// For each node, whether an output depends on it.
std::vector<bool> needed_nodes(const Graph& graph);

/// Removes the other nodes. Returns, for each value, whether it is an output or a remaining node reads it.
std::vector<bool> remove_unneeded_nodes(Graph& graph);

}  // namespace sardonyx
