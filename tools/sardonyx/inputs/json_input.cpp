#include "tools/sardonyx/inputs/json_input.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <memory>

#include "core/error.h"
#include "core/shape.h"
#include "tools/sardonyx/formats/json_document.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/exact_conversion.h"
#include "tools/sardonyx/tables/fitting.h"

namespace sardonyx::tools {
namespace {

using nlohmann::json;

// As the first item at each depth has it.
Shape shape_of(const json& lists) {
  Shape shape;
  for (const json* item = &lists; item->is_array(); item = &item->front()) {
    if (shape.size() == kMaxRank) invalid_input("the lists are nested more than {} deep", kMaxRank);
    shape.push_back(std::ssize(*item));
    if (item->empty()) break;
  }
  return shape;
}

void flatten(const json& item, const Shape& shape, Shape& index, std::vector<const json*>& elements) {
  if (item.is_object())
    invalid_input("it has an object inside another value; give nested lists, or one object of them");
  if (index.size() == shape.size()) {
    elements.push_back(&item);
    return;
  }
  if (!item.is_array() || std::ssize(item) != shape[index.size()]) {
    invalid_input("item {} is not a list of {}, as the first at its depth is", to_string(index),
                  shape[index.size()]);
  }
  index.push_back(0);
  for (const json& inner : item) {
    flatten(inner, shape, index, elements);
    ++index.back();
  }
  index.pop_back();
}

std::optional<long double> number_in(const json& element) {
  if (element.is_number_unsigned()) return element.get<std::uint64_t>();
  if (element.is_number_integer()) return element.get<std::int64_t>();
  if (element.is_number()) return element.get<double>();
  if (element.is_boolean()) return element.get<bool>() ? 1 : 0;
  return element.is_string() ? parse_number(element.get<std::string>()) : std::nullopt;
}

std::string describe(const json& element) {
  return element.is_array() ? "a list" : fmt::format("{:.{}}", element.dump(), kLineWidth / 2);
}

Tensor read_lists(const json& lists, const ValueInfo& input) {
  const Shape shape = shape_of(lists);
  Shape index;
  std::vector<const json*> elements;
  flatten(lists, shape, index, elements);
  const bool of_strings = input.type.element == ElementType::String;
  std::vector<std::string> strings;
  std::vector<long double> numbers;
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const json& element = *elements[i];
    if (of_strings && element.is_string()) {
      strings.push_back(element.get<std::string>());
    } else if (const std::optional<long double> number = number_in(element); number && !of_strings) {
      numbers.push_back(*number);
    } else {
      invalid_input("element {} is {}, not a {}", to_string(index_at(i, shape)), describe(element),
                    of_strings ? "string" : "number");
    }
  }
  const Tensor tensor = of_strings ? Tensor(shape, strings) : tensor_of_numbers(numbers, shape, input);
  return tensor.reshaped(fit_shape(shape, input));
}

}  // namespace

std::vector<InputData> open_json(std::string_view text) {
  const auto document = std::make_shared<const json>(parse_json(text));
  const auto reader_of = [&](const json& lists) {
    return [part = std::shared_ptr<const json>(document, &lists)](const ValueInfo& input) {
      return read_lists(*part, input);
    };
  };
  if (!document->is_object()) return {{.read = reader_of(*document)}};
  std::vector<InputData> members;
  for (const auto& member : document->items()) members.push_back({member.key(), reader_of(member.value())});
  return members;
}

}  // namespace sardonyx::tools
