#include "graph/pruning.h"

#include <algorithm>
#include <ranges>

namespace sardonyx {
namespace {

bool feeds_any(const Node& node, const std::vector<bool>& values) {
  return std::ranges::any_of(node.outputs, [&](ValueId value) { return value != kAbsent && values[value]; });
}

std::vector<bool> needed_values(const Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (!feeds_any(node, needed)) continue;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) needed[input] = true;
    }
  }
  return needed;
}

}  // namespace

std::vector<bool> needed_nodes(const Graph& graph) {
  const std::vector<bool> values = needed_values(graph);
  std::vector<bool> needed;
  needed.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) needed.push_back(feeds_any(node, values));
  return needed;
}

std::vector<bool> remove_unneeded_nodes(Graph& graph) {
  std::vector<bool> values = needed_values(graph);
  std::erase_if(graph.nodes, [&](const Node& node) { return !feeds_any(node, values); });
  return values;
}

}  // namespace sardonyx
