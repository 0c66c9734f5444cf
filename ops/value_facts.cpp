#include "ops/value_facts.h"

#include <algorithm>

#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

/// ONNX requires the two to agree, so what is known of one is known of the other.
ValueType shared_type(ValueType a, const ValueType& b) {
  if (a.kind == ValueKind::Unknown) a.kind = b.kind;
  if (a.element == ElementType::Undefined) a.element = b.element;
  if (a.key == ElementType::Undefined) a.key = b.key;
  a.optional = a.optional || b.optional;
  return a;
}

template <class Size>
std::optional<std::vector<Size>> shared_sizes(const std::optional<std::vector<Size>>& a,
                                              const std::optional<std::vector<Size>>& b,
                                              const auto& make_gap) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  std::vector<Size> shared = *a;
  for (std::size_t axis = 0; axis < shared.size(); ++axis) {
    if (shared[axis] != (*b)[axis]) shared[axis] = make_gap();
  }
  return shared;
}

bool has_no_items(const Fact& sequence) { return sequence.length == Dim(0); }

/// Forgets each local unknown that has a way to say so, which leaves only those of `shape`.
Fact without_locals(Fact fact, const ShapeContext& node) {
  const auto is_local = [&](Dim dim) { return node.is_local(dim); };
  if (fact.elements && std::ranges::any_of(*fact.elements, is_local)) fact.elements.reset();
  if (fact.length && is_local(*fact.length)) fact.length.reset();
  if (!fact.item_shape) return fact;
  for (std::optional<Dim>& size : *fact.item_shape) {
    if (size && is_local(*size)) size.reset();
  }
  return fact;
}

}  // namespace

Fact tensor_fact(ElementType type, std::optional<Dims> shape) {
  return {.type = {.kind = ValueKind::Tensor, .element = type}, .shape = std::move(shape)};
}

Fact either(const Fact& a, const Fact& b, ShapeContext& node) {
  Fact shared{.type = shared_type(a.type, b.type),
              .shape = shared_sizes(a.shape, b.shape, [&] { return node.local_unknown(); }),
              .length = a.length == b.length ? a.length : std::nullopt,
              .item_shape = shared_sizes(a.item_shape, b.item_shape, [] { return std::nullopt; })};
  if (has_no_items(a)) shared.item_shape = b.item_shape;
  if (has_no_items(b)) shared.item_shape = a.item_shape;
  shared = without_locals(std::move(shared), node);
  if (!shared.shape) return shared;
  // Two sizes that involve the same local unknown need not stay related, so each gets its own.
  for (Dim& size : *shared.shape) {
    if (node.is_local(size)) size = node.local_unknown();
  }
  return shared;
}

bool shapes_hold(const Fact& claim, const Fact& fact, const ShapeContext& node) {
  const auto size_holds = [&](Dim claimed, Dim size) { return claimed == size || node.is_local(claimed); };
  const auto item_size_holds = [](const auto& claimed, const auto& size) {
    return !claimed || claimed == size;
  };
  if (claim.shape && !(fact.shape && std::ranges::equal(*claim.shape, *fact.shape, size_holds))) return false;
  if (claim.length && claim.length != fact.length) return false;
  if (!claim.item_shape || has_no_items(fact)) return true;
  return fact.item_shape && std::ranges::equal(*claim.item_shape, *fact.item_shape, item_size_holds);
}

Fact item_of(const Fact& sequence, ShapeContext& node) {
  const ValueType& type = sequence.type;
  if (type.key != ElementType::Undefined) {
    return {.type = {.kind = ValueKind::Map, .element = type.element, .key = type.key}};
  }
  // Until the element type is known, the items may yet turn out to be maps.
  Fact item = type.element == ElementType::Undefined ? Fact{} : tensor_fact(type.element, std::nullopt);
  if (!sequence.item_shape) return item;
  item.shape.emplace();
  for (const std::optional<Dim>& size : *sequence.item_shape) {
    item.shape->push_back(size ? *size : node.local_unknown());
  }
  return item;
}

Fact sequence_of(const Fact& item, std::optional<Dim> length) {
  Fact sequence{.type = {.kind = ValueKind::Sequence, .element = item.type.element, .key = item.type.key},
                .length = length};
  if (item.shape) sequence.item_shape.emplace(item.shape->begin(), item.shape->end());
  return sequence;
}

void state_of(Port output, const Fact& fact, ShapeContext& node) {
  if (!output) return;
  Fact outer = without_locals(fact, node);
  if (outer.shape) {
    const Dims sizes = output.with_rank(std::ssize(*outer.shape));
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      Dim& size = (*outer.shape)[axis];
      if (!node.is_local(size)) continue;
      node.depends_on_data(sizes[axis]);
      size = node.resolve(sizes[axis]);
    }
  }
  output.unify_fact(outer);
}

void require_one_element(Port port, TypeSet types, ShapeContext& node) {
  port.require_type(types);
  require_single_element(node, port, "a condition, count or position is a single element");
}

}  // namespace sardonyx::ops
