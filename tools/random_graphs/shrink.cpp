#include "tools/random_graphs/shrink.h"

#include <algorithm>

#include "graph/pruning.h"
#include "tools/random_graphs/check.h"
#include "tools/random_graphs/stepwise.h"

namespace sardonyx::random_graphs {
namespace {

void prune(Sample& sample) {
  const std::vector<bool> is_used = remove_unneeded_nodes(sample.graph);
  for (auto i = std::ssize(sample.graph.inputs) - 1; i >= 0; --i) {
    if (is_used[sample.graph.inputs[i]]) continue;
    sample.graph.inputs.erase(sample.graph.inputs.begin() + i);
    for (Inputs& inputs : sample.runs) inputs.erase(inputs.begin() + i);
  }
}

// The node's results become inputs, with the values that they had.
Sample without_node(Sample sample, std::size_t index, const Values& values) {
  Graph& graph = sample.graph;
  for (const ValueId result : graph.nodes[index].outputs) {
    if (!values[result].is_tensor()) return sample;
    ValueInfo& declared = graph.values[result].declared;
    declared.type = values[result].type();
    declared.shape.emplace();
    for (const int64_t size : values[result].shape()) declared.shape->push_back({size});
    graph.inputs.push_back(result);
    sample.runs[0].push_back(values[result]);
  }
  graph.nodes.erase(graph.nodes.begin() + static_cast<std::ptrdiff_t>(index));
  return sample;
}

std::vector<Sample> parts_of(const Sample& sample) {
  std::vector<Sample> parts;
  if (sample.runs.size() > 1) {
    for (const Inputs& inputs : sample.runs) parts.push_back({sample.graph, {inputs}, sample.threads});
  }
  const Values values = Stepwise().run(sample.graph, sample.runs[0]);
  for (const Node& node : sample.graph.nodes)
    parts.push_back(with_outputs(sample, {node.outputs[0]}, values));
  for (const ValueId dropped : sample.graph.outputs) {
    std::vector<ValueId> others = sample.graph.outputs;
    std::erase(others, dropped);
    if (!others.empty()) parts.push_back(with_outputs(sample, others, values));
  }
  for (auto index = std::ssize(sample.graph.nodes) - 1; index >= 0 && sample.runs.size() == 1; --index)
    parts.push_back(without_node(sample, index, values));
  for (Sample& part : parts) prune(part);
  return parts;
}

auto size_of(const Sample& sample) {
  return std::tuple(sample.runs.size(), sample.graph.nodes.size(), sample.graph.outputs.size());
}

}  // namespace

Sample shrink(Sample sample) {
  for (;;) {
    std::vector<Sample> parts = parts_of(sample);
    const auto smaller = std::ranges::find_if(parts, [&](const Sample& part) {
      return size_of(part) < size_of(sample) && is_valid(part, 0) && check(part).fault;
    });
    if (smaller == parts.end()) return sample;
    sample = std::move(*smaller);
  }
}

}  // namespace sardonyx::random_graphs
