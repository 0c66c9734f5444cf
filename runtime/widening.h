#pragma once

#include "graph/graph.h"

namespace sardonyx {

/// Makes the arithmetic on float16 and bfloat16 run in float32, with a Cast wherever a value enters or leaves
/// it. Values in between are no longer rounded. Returns false for a graph without those types.
bool widen_half_floats(Graph& graph);

}  // namespace sardonyx
