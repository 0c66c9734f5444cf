#include "core/value_check.h"

#include <fmt/format.h>

namespace sardonyx {

std::optional<std::string> find_flaw(const Value& value) {
  if (value.is_tensor() && value.tensor().type() == ElementType::Undefined) return "a tensor without a type";
  if (value.is_map() &&
      (value.map().keys.rank() != 1 || value.map().keys.shape() != value.map().values.shape())) {
    return "a map whose keys and values are not two vectors of one length";
  }
  if (!value.is_sequence()) return std::nullopt;
  const auto& [element, items] = value.sequence();
  for (const Value& item : items) {
    if ((!item.is_tensor() && !item.is_map()) || item.type() != items.front().type() ||
        item.type().element != element) {
      return fmt::format("a {} that holds {}", to_string(value.type()), to_string(item.type()));
    }
    if (auto flaw = find_flaw(item)) return flaw;
  }
  return std::nullopt;
}

}  // namespace sardonyx
