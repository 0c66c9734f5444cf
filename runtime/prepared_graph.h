#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace sardonyx {

class FastBackend;

/// A graph with all done to it that does not depend on the inputs: constants folded and unused nodes gone.
struct PreparedGraph {
  /// `fast` is null for the reference backend. A subgraph's outputs are watched if the model looks for an
  /// overflow in them.
  PreparedGraph(Graph source, const FastBackend* fast, bool outputs_are_watched = false);

  static constexpr std::size_t kOutput = std::numeric_limits<std::size_t>::max();

  Graph graph;
  /// For each value, one past the index of the last node that reads it. 0 if none does; `kOutput` for
  /// outputs.
  std::vector<std::size_t> needed_until;
  /// By the graph that the node's attribute holds.
  std::map<const Graph*, std::unique_ptr<PreparedGraph>> subgraphs;
};

}  // namespace sardonyx
