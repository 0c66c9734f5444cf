#pragma once

#include <map>

#include "graph/shapes/solver.h"

namespace sardonyx {

/// Implements `Inspection::flops`, once the symbols have their names.
Dimension count_flops(const Solver& solver);
/// Implements `Inspection::node_flops`.
std::map<std::string, std::int64_t> count_node_flops(const Solver& solver);

}  // namespace sardonyx
