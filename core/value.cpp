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

// Out of line, so that the variant's machinery is compiled once and not in every file.
Value::Value() = default;
Value::Value(const Value& other) = default;
Value& Value::operator=(const Value& other) = default;
Value::Value(Value&& other) noexcept : content_(std::move(other.content_)) {
  other.content_ = std::monostate();
}
Value& Value::operator=(Value&& other) noexcept {
  content_ = std::exchange(other.content_, {});
  return *this;
}
Value::~Value() = default;

Value::Value(Tensor tensor) : content_(std::move(tensor)) {}
Value::Value(TensorView view) : content_(Tensor(std::move(view))) {}
Value::Value(Sequence sequence) : content_(std::make_shared<Sequence>(std::move(sequence))) {}
Value::Value(Map map) : content_(std::move(map)) {}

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
const Sequence& Value::sequence() const& { return *content_as<SharedSequence>(content_, "sequence", *this); }

Sequence Value::sequence() && {
  const SharedSequence& shared = content_as<SharedSequence>(content_, "sequence", *this);
  // Taking a share orders this after whatever other threads did before they gave up theirs.
  const SharedSequence own = shared;  // NOLINT(performance-unnecessary-copy-initialization)
  if (own.use_count() > 2) return *own;
  return std::move(*own);
}

const Map& Value::map() const& { return content_as<Map>(content_, "map", *this); }

}  // namespace sardonyx
