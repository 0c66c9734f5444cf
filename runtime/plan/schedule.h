// Decides which kernel computes each node of a segment, and in which order.
#pragma once

#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace sardonyx {

struct Scheduled {
  Claim claim;
  std::string_view backend;
  /// How many of the last inputs are for subgraphs.
  int capture_count = 0;
};

/// Each step finds its inputs in the layouts that it asked for, and what escapes the segment is row-major.
/// `fast` may be null.
std::vector<Scheduled> schedule(const SizedGraph& graph, const FastBackend* fast);

}  // namespace sardonyx
