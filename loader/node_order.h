#pragma once

#include "graph/graph.h"

namespace sardonyx::loader {

/// Moves each node that is listed too late to just before the first that needs it, so a sorted graph stays as
/// it is. Throws, naming a node on it, when there is a cycle.
void sort_nodes(Graph& graph);

}  // namespace sardonyx::loader
