#pragma once

#include "graph/graph.h"

namespace sardonyx {

/// Which arithmetic runs in float32: that inside each formula, or all of it, or all without heed of
/// overflows.
enum class Widening { Formulas, All, Unwatched };

/// Makes arithmetic on float16 and bfloat16 run in float32, with a Cast wherever a value enters or leaves it.
/// Values in between are no longer rounded, except those in which the model goes on to look for an overflow.
/// Returns false if there was nothing to do.
bool widen_half_floats(Graph& graph, Widening scope, bool outputs_are_watched);

/// For each node, whether the model could see an overflow in its results.
std::vector<bool> watched_nodes(const Graph& graph, bool outputs_are_watched);

}  // namespace sardonyx
