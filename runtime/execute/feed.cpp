#include "runtime/execute/feed.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "core/value_check.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

bool has_type(const Value& value, const ValueType& declared) {
  if (!value.has_value()) return declared.optional;
  const ValueType actual = value.type();
  const auto agrees = [](auto found, auto wanted) { return wanted == decltype(wanted){} || found == wanted; };
  const bool is_empty_sequence = value.is_sequence() && value.sequence().items.empty();
  return agrees(actual.kind, declared.kind) &&
         (is_empty_sequence ||
          (agrees(actual.element, declared.element) && agrees(actual.key, declared.key)));
}

// Only numbers count: models in the wild give one symbol to sizes that differ.
bool has_shape(const Shape& shape, const std::vector<Dimension>& declared) {
  return std::ranges::equal(shape, declared, [](int64_t size, const Dimension& wanted) {
    return wanted.size.value_or(size) == size;
  });
}

[[noreturn]] void unknown_input(const Graph& graph, const std::string& name) {
  std::vector<std::string> required;
  for (const ValueId input : graph.inputs) {
    if (!graph.values[input].constant) required.push_back(fmt::format("\"{}\"", graph.name_of(input)));
  }
  invalid_input("there is no input \"{}\"; the inputs are [{}]", name, fmt::join(required, ", "));
}

}  // namespace

Value checked_input(const Value& value, const ValueInfo& declared) {
  if (!has_type(value, declared.type)) {
    invalid_input("input \"{}\" must be {}, but is {}", declared.name, to_string(declared.type),
                  value.has_value() ? to_string(value.type()) : "empty");
  }
  if (const auto flaw = find_flaw(value)) invalid_input("input \"{}\" is {}", declared.name, *flaw);
  if (value.is_sequence() && value.sequence().items.empty() &&
      declared.type.element != ElementType::Undefined) {
    return Sequence{declared.type.element};
  }
  if (!value.is_tensor()) return value;
  // Many callers cannot make a tensor of rank 0.
  if (declared.shape && declared.shape->empty() && value.shape() == Shape{1})
    return value.tensor().reshaped({});
  if (declared.shape && !has_shape(value.shape(), *declared.shape)) {
    invalid_input("input \"{}\" must have shape {}, but has {}", declared.name, to_string(*declared.shape),
                  to_string(value.shape()));
  }
  return value;
}

Feeder::Feeder(const Graph& graph) : graph_(graph) {
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    position_of_.emplace(graph.name_of(graph.inputs[i]), i);
}

Feed Feeder::feed(const std::vector<NamedValue>& given, std::span<const NamedValue> state) const {
  std::vector<const Value*> in_order(graph_.inputs.size());
  std::vector<bool> is_state(in_order.size());
  for (const auto& [name, value] : state) {
    const std::size_t position = position_of_.at(name);
    in_order[position] = &value;
    is_state[position] = true;
  }
  for (const auto& [name, value] : given) {
    const auto position = position_of_.find(name);
    if (position == position_of_.end()) unknown_input(graph_, name);
    if (is_state[position->second])
      invalid_input("input \"{}\" is the session's state, which set_state sets", name);
    if (in_order[position->second] != nullptr) invalid_input("input \"{}\" is given twice", name);
    in_order[position->second] = &value;
  }

  Feed feed;
  for (std::size_t i = 0; i < in_order.size(); ++i) {
    const auto& [declared, constant] = graph_.values[graph_.inputs[i]];
    if (in_order[i] == nullptr && constant) continue;
    if (in_order[i] == nullptr && !declared.type.optional)
      invalid_input("input \"{}\" is missing", declared.name);
    feed.inputs.push_back(graph_.inputs[i]);
    Value& value =
        feed.values.emplace_back(in_order[i] != nullptr ? checked_input(*in_order[i], declared) : Value());
    // So that no output shares the caller's memory.
    if (value.is_tensor() && !is_state[i]) value = borrowed(value.tensor());
  }
  return feed;
}

}  // namespace sardonyx
