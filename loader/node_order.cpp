#include "loader/node_order.h"

#include "core/error.h"

namespace sardonyx::loader {
namespace {

constexpr int kNoProducer = -1;

std::vector<int> producers_of(const Graph& graph) {
  std::vector<int> producers(graph.values.size(), kNoProducer);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const ValueId output : graph.nodes[node].outputs) {
      if (output != kAbsent) producers[output] = node;
    }
  }
  return producers;
}

}  // namespace

void sort_nodes(Graph& graph) {
  enum class State : char { Unseen, Waiting, Placed };
  struct Visit {
    int node;
    std::size_t next_input = 0;
  };
  const std::vector<int> producers = producers_of(graph);
  std::vector<State> states(graph.nodes.size(), State::Unseen);
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  // A depth-first search with a stack of its own, since chains of nodes can be of any length.
  std::vector<Visit> path;
  const auto enter = [&](int node) {
    if (states[node] == State::Waiting) {
      invalid_model("the graph has a cycle: {} depends on its own output",
                    describe(graph, graph.nodes[node]));
    }
    if (states[node] == State::Placed) return;
    states[node] = State::Waiting;
    path.push_back({node});
  };

  for (int root = 0; root < std::ssize(graph.nodes); ++root) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      Node& node = graph.nodes[visit.node];
      if (visit.next_input < node.inputs.size()) {
        const ValueId input = node.inputs[visit.next_input++];
        if (input != kAbsent && producers[input] != kNoProducer) enter(producers[input]);
      } else {
        states[visit.node] = State::Placed;
        sorted.push_back(std::move(node));
        path.pop_back();
      }
    }
  }
  graph.nodes = std::move(sorted);
}

}  // namespace sardonyx::loader
