#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <vector>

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

  /// The passes write to `log`. It is null for the reference backend, which gets none.
  PreparedGraph(Graph source, passes::PassLog* log, const Surroundings& surroundings = {});

  /// The same with fewer outputs, and only the nodes that those need. The two share their constants.
  PreparedGraph with_outputs(std::vector<ValueId> outputs) const;

  static constexpr std::size_t kOutput = std::numeric_limits<std::size_t>::max();

  Graph graph;
  /// For each value, one past the index of the last node that reads it. 0 if none does; `kOutput` for
  /// outputs.
  std::vector<std::size_t> needed_until;
  /// By the graph that the node's attribute holds.
  std::map<const Graph*, std::shared_ptr<const PreparedGraph>> subgraphs;

 private:
  void find_last_readers();
};

}  // namespace sardonyx
