#include "ops/node_parser.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/type_set.h"

namespace sardonyx::ops {
namespace {

std::string_view kind_of(const Attribute& attribute) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kNames{
      "an integer",         "a float",          "a string",         "a tensor", "a graph", "a type",
      "a list of integers", "a list of floats", "a list of strings"};
  return kNames[attribute.index()];
}

Tensor to_tensor(std::string_view name, const Attribute& attribute) {
  if (const auto* value = std::get_if<std::int64_t>(&attribute)) return {Shape{}, Ints{*value}};
  if (const auto* value = std::get_if<float>(&attribute)) return {Shape{}, Floats{*value}};
  if (const auto* values = std::get_if<Ints>(&attribute)) return {{std::ssize(*values)}, *values};
  if (const auto* values = std::get_if<Floats>(&attribute)) return {{std::ssize(*values)}, *values};
  invalid_model("attribute \"{}\" must hold numbers, but is {}", name, kind_of(attribute));
}

}  // namespace

const Attribute* NodeParser::read(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  read_.emplace(name);
  return &found->second;
}

template <class T>
std::optional<T> NodeParser::find(std::string_view name) const {
  const Attribute* attribute = read(name);
  if (attribute == nullptr) return std::nullopt;
  if (const T* value = std::get_if<T>(attribute)) return *value;
  invalid_model("attribute \"{}\" must be {}, but is {}", name, kind_of(T{}), kind_of(*attribute));
}

template std::optional<std::int64_t> NodeParser::find(std::string_view) const;
template std::optional<float> NodeParser::find(std::string_view) const;
template std::optional<std::string> NodeParser::find(std::string_view) const;
template std::optional<ConstantPtr> NodeParser::find(std::string_view) const;
template std::optional<GraphPtr> NodeParser::find(std::string_view) const;
template std::optional<ValueInfo> NodeParser::find(std::string_view) const;
template std::optional<Ints> NodeParser::find(std::string_view) const;
template std::optional<Floats> NodeParser::find(std::string_view) const;
template std::optional<Strings> NodeParser::find(std::string_view) const;

void NodeParser::accept_without_effect(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) read(name);
}

void NodeParser::refuse_input(int index, std::string_view name) const {
  if (has_input(index)) unsupported("input {}, {}, is not supported", index, name);
}

void NodeParser::refuse_output(int index, std::string_view name) const {
  if (has_output(index)) unsupported("output {}, {}, is not supported", index, name);
}

bool NodeParser::flag(std::string_view name, bool fallback) const {
  return get<std::int64_t>(name, fallback ? 1 : 0) != 0;
}

std::optional<ElementType> NodeParser::element_type(std::string_view name) const {
  const auto code = find<std::int64_t>(name);
  if (!code) return std::nullopt;
  return element_type_from_code(*code);
}

std::size_t NodeParser::index_of_choice(std::string_view name,
                                        const std::vector<std::string_view>& choices) const {
  const auto given = find<std::string>(name);
  if (!given) return 0;
  const auto found = std::ranges::find(choices, *given);
  if (found == choices.end()) {
    invalid_model(R"(attribute "{}" is "{}", but must be one of {})", name, *given, fmt::join(choices, ", "));
  }
  return found - choices.begin();
}

void NodeParser::attribute_as_input(std::string_view name, int index) {
  if (const Attribute* attribute = read(name)) set_input(index, to_tensor(name, *attribute));
}

void NodeParser::set_input(int index, const Tensor& constant) {
  if (has_input(index)) invalid_model("version {} of this operator has no input {}", version_, index);
  while (input_count() <= index) insert_absent_input(input_count());
  node_.inputs[index] = graph_.add_value({.constant = make_constant(constant)});
}

void NodeParser::insert_absent_input(int index) {
  node_.inputs.insert(node_.inputs.begin() + std::min(index, input_count()), kAbsent);
}

}  // namespace sardonyx::ops
