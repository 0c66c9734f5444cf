// Exporters compute some sizes in floating point, where shape rules do not follow elements:
//
//   height -> Cast(float) -> Mul(0.5) -> Floor -> Cast(int64)
//
// While the arithmetic is exact, each such float is a fraction of an integer value, here height * 1/2. The
// pass adds nodes that do the same on integers, and makes the last Cast read those. It takes the floats to be
// below 2^24, as sizes are.
#pragma once

#include "graph/graph.h"

namespace sardonyx {

/// The graph is then for inference only: the added nodes have no kernel.
void follow_float_sizes(Graph& graph);

}  // namespace sardonyx
