#include "sardonyx/value.h"

#include <utility>

#include "core/error.h"

namespace sardonyx {
namespace {

template <class Content, class Variant>
auto& content_as(Variant& content, std::string_view expected, const Value& value) {
  auto* found = std::get_if<Content>(&content);
  if (found == nullptr) {
    invalid_input("expected a {}, but the value is {}", expected,
                  value.has_value() ? to_string(value.type()) : "empty");
  }
  return *found;
}

}  // namespace

ValueType Value::type() const {
  if (is_tensor()) return {.kind = ValueKind::Tensor, .element = tensor().type()};
  if (is_map()) return {.kind = ValueKind::Map, .element = map().values.type(), .key = map().keys.type()};
  if (!is_sequence()) return {.optional = true};
  const auto& [element, items] = sequence();
  const bool of_maps = !items.empty() && items.front().is_map();
  return {.kind = ValueKind::Sequence,
          .element = element,
          .key = of_maps ? items.front().map().keys.type() : ElementType::Undefined};
}

const Tensor& Value::tensor() const& { return content_as<Tensor>(content_, "tensor", *this); }
Tensor& Value::tensor() & { return content_as<Tensor>(content_, "tensor", *this); }
Tensor Value::tensor() && { return std::move(content_as<Tensor>(content_, "tensor", *this)); }
const Sequence& Value::sequence() const { return content_as<Sequence>(content_, "sequence", *this); }
const Map& Value::map() const { return content_as<Map>(content_, "map", *this); }

}  // namespace sardonyx
