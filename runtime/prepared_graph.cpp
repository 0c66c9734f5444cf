#include "runtime/prepared_graph.h"

#include <algorithm>

#include "graph/pruning.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/widening.h"
#include "runtime/plan/kv_caches.h"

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

bool mark_caches(Graph& graph, const FastBackend& fast, passes::Facts& facts) {
  bool has_marked = false;
  for (Node& node : graph.nodes) {
    // Asking for types starts an inference, so the node's form comes first.
    if (!fast.cache_ports(node, ElementType::Float32, ElementType::Float32)) continue;
    const auto type_of = [&](int input) {
      return facts.type_of(node.input(node.input(input) != kAbsent ? input : 0));
    };
    node.cache = fast.cache_ports(node, type_of(0), type_of(2));
    has_marked = has_marked || node.cache;
  }
  return has_marked;
}

}  // namespace

PreparedGraph::PreparedGraph(Graph source, const FastBackend* fast, passes::PassLog& log,
                             const Surroundings& surroundings)
    : graph(std::move(source)) {
  passes::Facts facts(graph, surroundings.captures);
  if (fast != nullptr) {
    passes::optimize(graph, surroundings.outputs_are_watched, facts, log);
    has_cache = mark_caches(graph, *fast, facts);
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
          with_open_inputs(prepared ? *subgraph : specialize(*subgraph, node, graph)), fast, log, inner);
      has_cache = has_cache || prepared->has_cache;
    }
  }
  lay_out();
}

PreparedGraph PreparedGraph::with_outputs(std::vector<ValueId> outputs) const {
  PreparedGraph pruned = *this;
  pruned.graph.outputs = std::move(outputs);
  remove_unneeded_nodes(pruned.graph);
  pruned.lay_out();
  return pruned;
}

bool PreparedGraph::branches_into_decoder(const Node& node) const {
  const auto is_decoder = [&](const GraphPtr& branch) { return subgraphs.at(branch.get())->has_cache; };
  return has_cache && node.is("If") && std::ranges::any_of(node.subgraphs(), is_decoder);
}

void PreparedGraph::lay_out() {
  prologue_end = hoist_prologue(graph);
  needed_until.assign(graph.values.size(), 0);
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId input : graph.nodes[index].inputs) {
      if (input != kAbsent) needed_until[input] = index + 1;
    }
  }
  for (const ValueId output : graph.outputs) needed_until[output] = kOutput;
  caches_in_place = find_caches_in_place(*this);
}

}  // namespace sardonyx
