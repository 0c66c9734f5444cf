#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "graph/graph.h"
#include "runtime/passes/facts.h"
#include "runtime/passes/pass_log.h"

namespace sardonyx {

/// A graph with all done to it that does not depend on the inputs.
struct PreparedGraph {
  /// What the graph around a subgraph knows of it.
  struct Surroundings {
    bool outputs_are_watched;
    passes::Facts::Captures captures;
  };

  /// `fast` is null for the reference backend, which gets no passes. They write to `log`.
  PreparedGraph(Graph source, const FastBackend* fast, passes::PassLog& log,
                const Surroundings& surroundings = {});

  /// The same with fewer outputs, and only the nodes that those need. The two share their constants.
  PreparedGraph with_outputs(std::vector<ValueId> outputs) const;

  /// An If around a decoder. Its shape rule would go through the whole decoder again for each length of the
  /// cache.
  bool branches_into_decoder(const Node& node) const;

  static constexpr std::size_t kOutput = std::numeric_limits<std::size_t>::max();

  Graph graph;
  /// For each value, one past the index of the last node that reads it. 0 if none does; `kOutput` for
  /// outputs.
  std::vector<std::size_t> needed_until;
  /// By the graph that the node's attribute holds.
  std::map<const Graph*, std::shared_ptr<const PreparedGraph>> subgraphs;
  /// Whether a node, here or in a subgraph, has `Node::cache` set.
  bool has_cache = false;
  /// The first so many nodes are planned apart from the rest.
  std::size_t prologue_end = 0;
  /// See `find_caches_in_place`.
  std::map<ValueId, std::size_t> caches_in_place;

 private:
  void lay_out();
};

}  // namespace sardonyx
