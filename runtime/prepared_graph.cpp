#include "runtime/prepared_graph.h"

#include "backends/backend.h"
#include "graph/pruning.h"
#include "runtime/passes/fold.h"
#include "runtime/passes/widening.h"

namespace sardonyx {
namespace {

void remove_unused(Graph& graph) {
  const std::vector<bool> used = remove_unneeded_nodes(graph);
  for (std::size_t value = 0; value < used.size(); ++value) {
    if (!used[value]) graph.values[value].constant = nullptr;
  }
}

// The growth is enough for weights that a model generates or dequantises. A larger constant is computed on
// each run, where the memory limit applies.
void fold(Graph& graph, const FastBackend* fast) {
  FoldRules rules{.node_growth = 64 << 20, .total_growth = 128 << 20, .keeps_unused = false};
  if (fast != nullptr) rules.spared = fast->values_not_to_fold(graph);
  fold_constants(graph, rules);
  remove_unused(graph);
}

// Captured weights are constants inside too, so that they are folded and packed there.
Graph specialize(Graph subgraph, const Node& owner, const Graph& outer) {
  for (const ValueId input : subgraph.inputs) subgraph.values[input].constant = nullptr;
  for (std::size_t i = 0; i < subgraph.captures.size(); ++i) {
    subgraph.values[subgraph.captures[i]].constant = outer.values[owner.captures()[i]].constant;
  }
  return subgraph;
}

}  // namespace

PreparedGraph::PreparedGraph(Graph source, const FastBackend* fast, bool outputs_are_watched)
    : graph(std::move(source)) {
  remove_unused(graph);
  fold(graph, fast);
  if (widen_half_floats(graph, fast != nullptr ? Widening::All : Widening::Formulas, outputs_are_watched))
    fold(graph, fast);
  const std::vector<bool> is_watched = watched_nodes(graph, outputs_are_watched);

  needed_until.resize(graph.values.size());
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) needed_until[input] = index + 1;
    }
    for (const GraphPtr& subgraph : node.subgraphs()) {
      // One that several nodes share cannot assume the captures of any of them.
      auto& prepared = subgraphs[subgraph.get()];
      prepared = std::make_unique<PreparedGraph>(prepared ? *subgraph : specialize(*subgraph, node, graph),
                                                 fast, prepared || is_watched[index]);
    }
  }
  for (const ValueId output : graph.outputs) needed_until[output] = kOutput;
}

}  // namespace sardonyx
