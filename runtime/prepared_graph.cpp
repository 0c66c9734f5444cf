#include "runtime/prepared_graph.h"

#include "runtime/passes/passes.h"
#include "runtime/passes/widening.h"
#include "graph/pruning.h"

namespace sardonyx {
namespace {

// Captured weights are constants inside, so that they are folded and packed there.
Graph specialize(Graph subgraph, const Node& owner, const Graph& outer) {
  for (std::size_t i = 0; i < subgraph.captures.size(); ++i)
    subgraph.values[subgraph.captures[i]].constant = outer.values[owner.captures()[i]].constant;
  return subgraph;
}

// Nothing holds a subgraph's inputs to what it declares of them.
Graph with_open_inputs(Graph subgraph) {
  for (const ValueId input : subgraph.inputs) {
    subgraph.values[input].constant = nullptr;
    subgraph.values[input].declared.shape.reset();
  }
  return subgraph;
}

}  // namespace

PreparedGraph::PreparedGraph(Graph source, passes::PassLog* log, const Surroundings& surroundings)
    : graph(std::move(source)) {
  passes::Facts facts(graph, surroundings.captures);
  if (log != nullptr) {
    passes::optimize(graph, surroundings.outputs_are_watched, facts, *log);
  } else {
    passes::prepare_for_reference(graph, surroundings.outputs_are_watched);
  }
  std::vector<bool> is_watched;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const auto captures = [&] {
      std::vector<ShapeHint> hints;
      for (const ValueId capture : node.captures()) hints.push_back(facts.of(capture));
      return hints;
    };
    for (const GraphPtr& subgraph : node.subgraphs()) {
      if (is_watched.empty()) is_watched = watched_nodes(graph, surroundings.outputs_are_watched);
      // One that several nodes share cannot assume the captures of any of them.
      auto& prepared = subgraphs[subgraph.get()];
      const Surroundings inner =
          prepared ? Surroundings{true, {}} : Surroundings{is_watched[index], captures};
      prepared = std::make_shared<const PreparedGraph>(
          with_open_inputs(prepared ? *subgraph : specialize(*subgraph, node, graph)), log, inner);
    }
  }
  find_last_readers();
}

PreparedGraph PreparedGraph::with_outputs(std::vector<ValueId> outputs) const {
  PreparedGraph pruned = *this;
  pruned.graph.outputs = std::move(outputs);
  remove_unneeded_nodes(pruned.graph);
  pruned.find_last_readers();
  return pruned;
}

void PreparedGraph::find_last_readers() {
  needed_until.assign(graph.values.size(), 0);
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId input : graph.nodes[index].inputs) {
      if (input != kAbsent) needed_until[input] = index + 1;
    }
  }
  for (const ValueId output : graph.outputs) needed_until[output] = kOutput;
}

}  // namespace sardonyx
