// A run with every rewrite off: nothing is folded, pruned, widened, fused or planned. Each node runs by
// itself on the reference backend, and every value is kept.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "graph/shapes/sizing.h"

namespace sardonyx::random_graphs {

/// One for each value of a graph, by its id.
using Values = std::vector<Value>;

class Stepwise final : private SubgraphRunner {
 public:
  /// May replace a result. It sees the nodes of subgraphs too.
  using Visitor = std::function<void(const Node&, std::span<const Value* const> inputs, Tensor& result)>;

  explicit Stepwise(Visitor visit = {}) : visit_(std::move(visit)) {}

  /// `inputs` are the graph's inputs, followed by its captures.
  Values run(const Graph& graph, const std::vector<Value>& inputs);
  /// Adds the node's results to `values`, which grows to the size of the graph.
  void run(const Graph& graph, const Node& node, Values& values);

 private:
  std::vector<Value> run_subgraph(const Graph& subgraph, std::vector<Value> inputs) override;

  Visitor visit_;
  Sizer sizer_;
  RunContext context_;
};

/// Whether a node's result is free of NaN, infinities and huge numbers, on which the backends are known to
/// differ.
bool is_tame(std::span<const Value* const> inputs, const Tensor& result);

}  // namespace sardonyx::random_graphs
