// Saying why a shape is wrong, or why it is not known. Both are traced through the graph afterwards, so
// solving pays nothing for them.
#pragma once

#include <string>
#include <vector>

#include "graph/shapes/solver.h"

namespace sardonyx {

/// For an error that `solver.solve()` has just thrown: the node, the shapes, and where each clashing size
/// came from.
std::string explain_contradiction(const Solver& solver, const Error& error);

/// For each value, the first cause of any gap in its shape. Empty when there is no gap.
std::vector<std::string> explain_unknowns(const Solver& solver);

}  // namespace sardonyx
