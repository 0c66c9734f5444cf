#include "tools/sardonyx/running/category_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tools/sardonyx/debugging/model_cut.h"
#include "tools/sardonyx/support/console.h"

namespace sardonyx::tools {
namespace {

bool only_moves_elements(const Node& node) {
  return (node.op && node.op->traits().view) || node.is("Concat") || node.is("Gather") || node.is("Slice") ||
         node.is("ai.onnx.ml.ArrayFeatureExtractor");
}

// Those of the encoders that get the input's strings as they are.
std::vector<std::string> categories_of(const Graph& graph, ValueId input) {
  std::set<ValueId> reached{input};
  std::vector<std::string> categories;
  for (const Node& node : graph.nodes) {
    if (std::ranges::none_of(node.inputs, [&](ValueId value) { return reached.contains(value); })) continue;
    if (only_moves_elements(node)) reached.insert(node.output(0));
    for (const char* name : {"cats_strings", "keys_strings"}) {
      const auto attribute = node.attributes.find(name);
      const auto* strings =
          attribute == node.attributes.end() ? nullptr : std::get_if<Strings>(&attribute->second);
      if (strings != nullptr) categories.insert(categories.end(), strings->begin(), strings->end());
    }
  }
  return categories;
}

}  // namespace

CategoryCheck::CategoryCheck(const Model& model) {
  const Graph& graph = graph_of(model);
  for (const ValueId input : graph.inputs) {
    if (graph.values[input].declared.type.element != ElementType::String) continue;
    const std::vector<std::string> names = categories_of(graph, input);
    if (!names.empty()) watched_[graph.name_of(input)] = {names, NameMatcher(names)};
  }
}

void CategoryCheck::warn_of_near_misses(const std::vector<NamedValue>& inputs) {
  for (const auto& [name, value] : inputs) {
    const auto watched = watched_.find(name);
    if (watched == watched_.end() || !value.is_tensor()) continue;
    for (const std::string& given : value.data<std::string>()) {
      const std::vector<std::size_t> found = watched->second.matcher.find(given);
      if (found.empty() || watched->second.names[found.front()] == given) continue;
      print_diagnostic("warning",
                       fmt::format("input {:?} has {:?}, which the model takes for an unknown category; it "
                                   "knows {:?}, in another case, spacing or Unicode form",
                                   name, given, watched->second.names[found.front()]));
      watched_.erase(watched);
      break;
    }
  }
}

}  // namespace sardonyx::tools
