#include "graph/shapes/fact_store.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/shape.h"
#include "graph/shapes/shape_context.h"

namespace sardonyx {
namespace {

constexpr int kMaxCallsInARow = 8;

template <class Part>
bool merge(Part& known, Part stated) {
  if (known == Part{}) known = stated;
  return stated == Part{} || stated == known;
}

std::string_view kind_name(ValueKind kind) {
  if (kind == ValueKind::Tensor) return "tensor";
  return kind == ValueKind::Sequence ? "sequence" : "map";
}

}  // namespace

void for_each_dim(Fact& fact, FunctionRef<void(Dim&)> visit) {
  if (fact.shape) std::ranges::for_each(*fact.shape, visit);
  if (fact.elements) std::ranges::for_each(*fact.elements, visit);
  if (fact.length) visit(*fact.length);
  if (!fact.item_shape) return;
  for (std::optional<Dim>& size : *fact.item_shape) {
    if (size) visit(*size);
  }
}

void FactStore::reset(std::size_t value_count) {
  facts_.clear();
  facts_.resize(value_count);
  changed_values.clear();
  equations_.clear();
}

void FactStore::apply_rule(const Node& node, std::span<const ValueId> inputs,
                           std::span<const ValueId> outputs) {
  ShapeContext context(node, *this, inputs, outputs);
  for (int call = 0; call < kMaxCallsInARow; ++call) {
    const std::size_t values_before = changed_values.size();
    const std::size_t changes_before = equations_.changed_symbols.size();
    const int symbols_before = pool_.symbol_count();
    const int budget_before = subgraph_budget;
    has_gap_ = false;
    equations_.conditions.clear();
    node.op->infer(context);
    adopt_known_sizes(inputs);
    adopt_known_sizes(outputs);
    // Solving a subgraph twice would double the cost with each level of nesting.
    if (subgraph_budget != budget_before) return;

    // A symbol that this call made matters only if it is now part of a value.
    const auto changes = std::span(equations_.changed_symbols).subspan(changes_before);
    const bool has_learnt =
        changed_values.size() > values_before ||
        std::ranges::any_of(changes, [&](const Symbol* symbol) { return symbol->id() < symbols_before; });
    if (!has_learnt || (!has_gap_ && changes.empty())) return;
  }
}

void FactStore::adopt_known_sizes(std::span<const ValueId> values) {
  if (equations_.conditions.empty()) return;
  std::unordered_map<const Polynomial*, Dim> integers;
  for (auto [kind, expression, integer] : equations_.conditions) {
    if (expression.is_known()) std::swap(expression, integer);
    if (kind == Condition::Kind::Equal && integer.is_known() && !expression.is_known())
      integers.emplace(expression.polynomial(), integer);
  }
  if (integers.empty()) return;
  for (const ValueId value : values) {
    if (value == kAbsent || !facts_[value].shape) continue;
    for (Dim& size : *facts_[value].shape) {
      const auto found = integers.find(resolved(size).polynomial());
      if (found == integers.end()) continue;
      size = found->second;
      changed_values.push_back(value);
      note_gap();
    }
  }
}

Fact FactStore::fact(ValueId value) const {
  Fact fact = facts_[value];
  for_each_dim(fact, [](Dim& dim) { dim = resolved(dim); });
  return fact;
}

void FactStore::unify_type(ValueId value, ValueType type) {
  ValueType& known = facts_[value].type;
  ValueType merged = known;
  if (!merge(merged.kind, type.kind)) {
    invalid_input("a {} is needed, not a {}", kind_name(type.kind), kind_name(known.kind));
  }
  if (!merge(merged.element, type.element) || !merge(merged.key, type.key)) {
    invalid_input("types must agree: {} is not {}", to_string(known), to_string(type));
  }
  merged.optional |= type.optional;
  if (merged == known) return;
  known = merged;
  changed_values.push_back(value);
}

Dims FactStore::with_rank(ValueId value, int64_t rank) {
  if (rank < 0) invalid_input("a rank cannot be negative, as {} is", rank);
  require_rank_within_limit(rank);
  if (value != kAbsent && facts_[value].shape) {
    Dims shape = resolved(*facts_[value].shape);
    if (std::ssize(shape) != rank)
      invalid_input("rank {} is needed, not the shape {}", rank, to_string(shape));
    return shape;
  }
  Dims shape(rank);
  for (Dim& size : shape) size = pool_.unknown(kAnySize);
  if (value != kAbsent) unify_shape(value, shape);
  return shape;
}

void FactStore::unify_shape(ValueId value, const Dims& shape) {
  std::optional<Dims>& known = facts_[value].shape;
  if (!known) {
    require_rank_within_limit(std::ssize(shape));
    unify_type(value, {.kind = ValueKind::Tensor});
    for (const Dim size : shape) {
      if (size.known().value_or(-1) < 0) equations_.require_size(size);
    }
    known = shape;
    changed_values.push_back(value);
    return;
  }
  const auto mismatch = [&](std::string_view what) {
    return fmt::format("{} must agree: {} is not {}", what, to_string(resolved(*known)),
                       to_string(resolved(shape)));
  };
  if (known->size() != shape.size()) invalid_input("{}", mismatch("ranks"));
  try {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) equations_.unify((*known)[axis], shape[axis], {});
  } catch (const Clash& clash) {
    throw Clash(mismatch("shapes"), clash.a, clash.b);
  }
}

void FactStore::unify_fact(ValueId value, const Fact& fact) {
  unify_type(value, fact.type);
  if (fact.shape) unify_shape(value, *fact.shape);
  if (fact.constant) set_constant(value, fact.constant);
  if (fact.elements) unify_elements(value, *fact.elements);
  if (fact.item_shape) fill_item_shape(value, *fact.item_shape);
  if (!fact.length) return;
  if (std::optional<Dim>& length = facts_[value].length) {
    equations_.unify(*length, *fact.length, "the lengths of sequences must agree");
  } else {
    equations_.require_size(*fact.length);
    length = fact.length;
    changed_values.push_back(value);
  }
}

/// States no equations, because any two item shapes are true of an empty sequence.
void FactStore::fill_item_shape(ValueId value, const PartialDims& shape) {
  std::optional<PartialDims>& known = facts_[value].item_shape;
  if (!known) {
    known = shape;
    changed_values.push_back(value);
  }
  if (known->size() != shape.size()) return;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((*known)[axis] || !shape[axis]) continue;
    (*known)[axis] = shape[axis];
    changed_values.push_back(value);
  }
}

}  // namespace sardonyx
