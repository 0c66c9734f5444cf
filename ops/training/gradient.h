#pragma once

#include "graph/graph.h"

namespace sardonyx::ops {

/// Replaces each parsed Gradient node of the graph by ordinary nodes that compute its outputs. Throws, naming
/// the node, when a gradient would have to pass through an operator that has no derivative.
void expand_gradients(Graph& graph);

}  // namespace sardonyx::ops
