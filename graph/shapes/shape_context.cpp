#include "graph/shapes/shape_context.h"

#include <algorithm>

#include "core/error.h"
#include "graph/shapes/fact_store.h"
#include "graph/shapes/solver.h"

namespace sardonyx {

ElementType Port::type() const { return value_type().element; }

void Port::unify_type(ElementType type) const {
  unify_value_type({.kind = ValueKind::Tensor, .element = type});
}

void Port::unify_type(Port other) const {
  if (!*this || !other) return;
  unify_type(context_->facts_.stated(other.value_).type.element);
  other.unify_type(type());
}

void Port::require_type(TypeSet allowed) const {
  const ElementType actual = type();
  if (actual != ElementType::Undefined && !allowed.contains(actual)) {
    invalid_input("the operator does not allow the type {} here", to_string(actual));
  }
}

ValueType Port::value_type() const {
  if (!*this) return {};
  const ValueType type = context_->facts_.stated(value_).type;
  if (type.element == ElementType::Undefined) context_->facts_.note_gap();
  return type;
}

void Port::unify_value_type(ValueType type) const {
  if (*this) context_->facts_.unify_type(value_, type);
}

std::optional<int> Port::rank() const {
  if (!*this) return std::nullopt;
  if (const std::optional<Dims>& shape = context_->facts_.stated(value_).shape) return shape->size();
  context_->facts_.note_gap();
  return std::nullopt;
}

std::optional<Dims> Port::shape() const {
  if (!rank()) return std::nullopt;
  return resolved(*context_->facts_.stated(value_).shape);
}

Dims Port::with_rank(int64_t rank) const { return context_->facts_.with_rank(value_, rank); }

void Port::unify_shape(const Dims& shape) const {
  if (*this) context_->facts_.unify_shape(value_, shape);
}

void Port::unify_shape(Port other) const {
  if (!*this || !other) return;
  if (const std::optional<Dims>& theirs = context_->facts_.stated(other.value_).shape) {
    unify_shape(*theirs);
  } else if (const std::optional<Dims> ours = shape()) {
    other.unify_shape(*ours);
  }
}

std::optional<Dims> Port::elements() const {
  return *this ? context_->facts_.elements(value_) : std::nullopt;
}

std::optional<Ints> Port::integers() const {
  return *this ? context_->facts_.integers(value_) : std::nullopt;
}

const Tensor* Port::constant() const {
  if (!*this) return nullptr;
  const ConstantPtr& constant = context_->facts_.constant(value_);
  return constant ? &constant->tensor() : nullptr;
}

void Port::unify_elements(const Dims& elements) const {
  if (*this) context_->facts_.unify_elements(value_, elements);
}

void Port::set_constant(const ConstantPtr& constant) const {
  if (*this) context_->facts_.set_constant(value_, constant);
}

Fact Port::fact() const {
  if (!*this) return {};
  FactStore& facts = context_->facts_;
  if (facts.stated(value_).type.element == ElementType::Undefined) facts.note_gap();
  if (facts.stated(value_).constant) facts.elements(value_);
  return facts.fact(value_);
}

void Port::unify_fact(const Fact& fact) const {
  if (*this) context_->facts_.unify_fact(value_, fact);
}

std::vector<Port> ShapeContext::inputs() {
  std::vector<Port> ports;
  ports.reserve(input_count());
  for (int i = 0; i < input_count(); ++i) ports.push_back(input(i));
  return ports;
}

std::vector<Port> ShapeContext::outputs() {
  std::vector<Port> ports;
  ports.reserve(output_count());
  for (int i = 0; i < output_count(); ++i) ports.push_back(output(i));
  return ports;
}

void ShapeContext::unify(Dim a, Dim b, std::string_view why) { facts_.equations().unify(a, b, why); }

void ShapeContext::require_at_most(Dim a, Dim b, std::string_view why) {
  facts_.equations().require_at_most(a, b, why);
}

Dim ShapeContext::resolve(Dim dim) const { return resolved(dim); }

void ShapeContext::depends_on_data(Dim size, Dim at_least, std::optional<Dim> at_most) {
  if (facts_.purpose() == Purpose::Sizing) return;
  Symbol* symbol = as_symbol(resolved(size));
  if (symbol && symbol->kind == SymbolKind::Unknown && facts_.equations().is_free(*symbol)) {
    symbol->kind = SymbolKind::DataDependent;
  }
  require_at_most(at_least, size, "the output cannot be that small");
  if (at_most) require_at_most(size, *at_most, "the output cannot be that large");
}

std::optional<int> ShapeContext::unify_ranks(std::span<const Port> ports) {
  const auto ranked = std::ranges::find_if(ports, [](Port port) { return port.rank().has_value(); });
  if (ranked == ports.end()) return std::nullopt;
  const int rank = *ranked->rank();
  for (const Port port : ports) {
    if (port && port.rank() != rank) port.with_rank(rank);
  }
  return rank;
}

std::optional<std::vector<Fact>> ShapeContext::infer_subgraph(const Graph& subgraph,
                                                              const std::vector<Fact>& inputs) {
  std::vector<Fact> captures;
  for (const ValueId capture : inputs_.last(node_.capture_count))
    captures.push_back(Port(*this, capture).fact());
  return solve_subgraph(facts_, subgraph, inputs, captures);
}

Dim ShapeContext::local_unknown() {
  Symbol& symbol = facts_.pool().add_symbol(SymbolKind::Unknown, kAnySize);
  ++symbol.depth;
  return symbol.dim();
}

bool ShapeContext::is_local(Dim dim) const {
  return std::ranges::any_of(symbols_of(dim),
                             [&](const Symbol* symbol) { return symbol->depth > facts_.pool().depth; });
}

}  // namespace sardonyx
