// What lets one plan serve a decoder at every length of its KV caches.
#pragma once

#include <cstddef>
#include <map>

#include "graph/graph.h"

namespace sardonyx {

struct PreparedGraph;

/// Moves the nodes that depend on the caches' length to the front, as far as nothing costly comes before
/// them, and returns how many they are. They make masks and positions, and are all that a new length plans
/// again.
std::size_t hoist_prologue(Graph& graph);

/// For each input or capture that attention may extend in place, the position of the output that is then the
/// same memory. Nothing else reads the elements of either.
std::map<ValueId, std::size_t> find_caches_in_place(const PreparedGraph& prepared);

}  // namespace sardonyx
