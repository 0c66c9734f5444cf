#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>

namespace sardonyx {

std::vector<GraphPtr> Node::subgraphs() const {
  std::vector<GraphPtr> found;
  for (const auto& [attribute_name, attribute] : attributes) {
    if (const auto* graph = std::get_if<GraphPtr>(&attribute)) found.push_back(*graph);
  }
  return found;
}

ValueId Graph::add_value(GraphValue value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size()) - 1;
}

std::string label(const Graph& graph, const Node& node) {
  if (!node.name.empty()) return node.name;
  for (const ValueId output : node.outputs) {
    if (output != kAbsent && !graph.name_of(output).empty()) return graph.name_of(output);
  }
  return node.op_type;
}

std::string describe(const Graph& graph, const Node& node) {
  const std::vector<SourceNode>& sources = node.sources;
  if (!sources.empty() && std::ranges::count(sources, node.op->name(), &SourceNode::op) == 0) {
    return sources.size() == 1
               ? fmt::format("node \"{}\" ({}, as {})", sources[0].label, sources[0].op, node.op_type)
               : fmt::format("nodes \"{}\" to \"{}\" (fused into {})", sources.front().label,
                             sources.back().label, node.op_type);
  }
  if (!node.part_of.empty())
    return fmt::format("node \"{}\" ({}, a part of {})", label(graph, node), node.op_type, node.part_of);
  return fmt::format("node \"{}\" ({}{}{}, opset {})", label(graph, node), node.domain,
                     node.domain.empty() ? "" : ".", node.op_type, node.opset);
}

}  // namespace sardonyx
