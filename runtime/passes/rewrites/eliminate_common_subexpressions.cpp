// Nodes that compute the same from the same are computed once.
#include <algorithm>
#include <string>
#include <unordered_map>

#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

// Exporters write each small constant anew wherever it is used.
constexpr std::size_t kMostComparedBytes = 128;

template <class Item>
void append_bytes(std::span<const Item> items, std::string& key) {
  key.append(fmt::format("{}:", items.size()))
      .append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

void append(const ConstantPtr& constant, std::string& key) {
  if (constant->byte_size() > kMostComparedBytes || constant->type() == ElementType::String) {
    key += fmt::format("@{}", fmt::ptr(constant.get()));
    return;
  }
  key += to_string(constant->type());
  append_bytes<int64_t>(constant->shape(), key);
  append_bytes(constant->bytes(), key);
}

/// False for an attribute that is not compared, such as a subgraph.
bool append(const Attribute& attribute, std::string& key) {
  key += fmt::format("={},", attribute.index());
  return std::visit(
      [&]<class Content>(const Content& content) {
        if constexpr (std::is_arithmetic_v<Content>) {
          append_bytes(std::span(&content, 1), key);
        } else if constexpr (std::same_as<Content, ConstantPtr>) {
          append(content, key);
        } else if constexpr (std::same_as<Content, Strings>) {
          for (const std::string& text : content) append_bytes<char>(text, key);
        } else if constexpr (std::ranges::contiguous_range<Content>) {
          append_bytes(std::span(content), key);
        } else {
          return false;
        }
        return true;
      },
      attribute);
}

/// Equal for nodes that give the same results.
std::optional<std::string> key_of(const Rewriter& graph, const Node& node) {
  if (node.op->traits().random || node.is("Dropout")) return std::nullopt;
  // The key of a forest would be as large as it is.
  if (node.op->name().starts_with("ai.onnx.ml.Tree")) return std::nullopt;
  std::string key = fmt::format("{} {} ", node.op->name(), node.opset);
  for (const ValueId output : node.outputs) key += output == kAbsent ? '-' : '+';
  for (const ValueId input : node.inputs) {
    const ConstantPtr constant = graph.constant(input);
    key += fmt::format(" {}", constant ? "c" : std::to_string(graph.merged(input)));
    if (constant) append(constant, key);
  }
  for (const auto& [name, attribute] : node.attributes) {
    key += ' ' + name;
    if (!append(attribute, key)) return std::nullopt;
  }
  return key;
}

}  // namespace

void eliminate_common_subexpressions(Rewriter& graph) {
  std::unordered_map<std::string, const Node*> firsts;
  graph.for_each_node([&](const Node& node) {
    std::optional<std::string> key = key_of(graph, node);
    if (!key) return;
    const auto [first, is_new] = firsts.emplace(std::move(*key), &node);
    const auto is_output = [&](ValueId value) { return graph.is_output(value); };
    if (!is_new && std::ranges::none_of(node.outputs, is_output)) graph.merge(node, *first->second);
  });
}

}  // namespace sardonyx::passes
