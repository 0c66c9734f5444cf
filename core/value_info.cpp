#include "sardonyx/value_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sardonyx {

std::string to_string(const ValueType& type) {
  std::string text(to_string(type.element));
  if (type.key != ElementType::Undefined) text = fmt::format("map<{}, {}>", to_string(type.key), text);
  if (type.kind == ValueKind::Sequence) text = fmt::format("sequence<{}>", text);
  return type.optional ? fmt::format("optional<{}>", text) : text;
}

std::string to_string(const std::vector<Dimension>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const auto& [size, expression] : shape) {
    if (size) {
      sizes.push_back(std::to_string(*size));
    } else {
      sizes.push_back(expression.empty() ? "?" : expression);
    }
  }
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

}  // namespace sardonyx
