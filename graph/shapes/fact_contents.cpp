// The part of `FactStore` that follows what tensors contain: whole constants, and the elements of small
// integer tensors. Each is made from the other only when a rule asks for it.
#include <algorithm>

#include "core/convert.h"
#include "core/type_set.h"
#include "graph/shapes/fact_store.h"
#include "graph/symbolic/interval.h"

namespace sardonyx {
namespace {

constexpr TypeSet kTracked = kIntegers | kBool;

Interval range_of(ElementType type) {
  if (type == ElementType::Bool) return {0, 1};
  const int bits = element_bits(type);
  if (kUnsignedIntegers.contains(type)) return bits == 64 ? kAnySize : Interval{0, (int64_t{1} << bits) - 1};
  return bits == 64 ? Interval{} : Interval{-(int64_t{1} << (bits - 1)), (int64_t{1} << (bits - 1)) - 1};
}

bool fits(Dim element, ElementType type) {
  if (type == ElementType::Int64 || (type == ElementType::Int32 && !element.is_known())) return true;
  return is_within(element.bounds(), range_of(type));
}

Dim unknown_element(DimPool& pool, ElementType type) {
  return pool.unknown(kIndices.contains(type) ? Interval{} : range_of(type));
}

std::optional<Ints> integers_of(const Constant& constant) {
  if (!(kTracked | kTinyIntegers).contains(constant.type())) return std::nullopt;
  Ints integers = widen<int64_t>(constant.tensor());
  const bool has_wrapped = constant.type() == ElementType::UInt64 &&
                           std::ranges::any_of(integers, [](int64_t integer) { return integer < 0; });
  if (has_wrapped) return std::nullopt;
  return integers;
}

}  // namespace

/// The number of elements, if the tensor is one whose elements are tracked.
std::optional<int64_t> FactStore::tracked_count(ValueId value) {
  const Fact& fact = facts_[value];
  if (fact.type.element == ElementType::Undefined || !fact.shape) note_gap();
  if (!kTracked.contains(fact.type.element) || !fact.shape) return std::nullopt;
  Interval count = exactly(1);
  for (const Dim size : *fact.shape) {
    const std::optional<int64_t> known = resolved(size).known();
    if (!known || *known < 0) return std::nullopt;
    count = count * exactly(*known);
  }
  return count.high <= kMaxTrackedElements ? std::optional(count.high) : std::nullopt;
}

std::optional<Dims> FactStore::elements(ValueId value) {
  Fact& fact = facts_[value];
  if (fact.elements) return resolved(*fact.elements);
  const std::optional<int64_t> count = tracked_count(value);
  if (!count) return std::nullopt;
  if (fact.constant) {
    if (const std::optional<Ints> integers = integers_of(*fact.constant)) fact.elements = to_dims(*integers);
  } else if (purpose_ != Purpose::Sizing || count == 0) {
    for (Dim& element : fact.elements.emplace(*count)) element = unknown_element(pool_, fact.type.element);
    changed_values.push_back(value);
  }
  return fact.elements;
}

std::optional<Ints> FactStore::integers(ValueId value) {
  const Fact& fact = facts_[value];
  if (fact.elements) return known_shape(resolved(*fact.elements));
  if (fact.constant) return integers_of(*fact.constant);
  return tracked_count(value) == 0 ? std::optional(Ints{}) : std::nullopt;
}

const ConstantPtr& FactStore::constant(ValueId value) {
  Fact& fact = facts_[value];
  if (fact.constant || !fact.elements) return fact.constant;
  if (const std::optional<Ints> known = integers(value)) {
    fact.constant =
        make_constant(make_tensor<int64_t>(fact.type.element, *known_shape(resolved(*fact.shape)), *known));
  }
  return fact.constant;
}

void FactStore::unify_elements(ValueId value, const Dims& elements) {
  if (tracked_count(value) != std::ssize(elements)) return;
  Fact& fact = facts_[value];
  const ElementType type = fact.type.element;
  if (fact.constant && !this->elements(value)) return;
  if (!fact.elements) {
    for (Dim& element : fact.elements.emplace(resolved(elements))) {
      if (!fits(element, type)) element = unknown_element(pool_, type);
    }
    changed_values.push_back(value);
    return;
  }
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const Dim element = resolved(elements[i]);
    if (fits(element, type)) equations_.unify((*fact.elements)[i], element, "elements must agree");
  }
}

void FactStore::set_constant(ValueId value, const ConstantPtr& constant) {
  Fact& fact = facts_[value];
  if (fact.constant) return;
  unify_type(value, {.kind = ValueKind::Tensor, .element = constant->type()});
  unify_shape(value, to_dims(constant->shape()));
  if (fact.elements) {
    if (const std::optional<Ints> integers = integers_of(*constant))
      unify_elements(value, to_dims(*integers));
  }
  fact.constant = constant;
  changed_values.push_back(value);
}

}  // namespace sardonyx
