#include "runtime/passes/facts.h"

#include <algorithm>

namespace sardonyx::passes {

ShapeHint Facts::of(ValueId value) {
  if (const ConstantPtr& constant = graph_.values[value].constant)
    return {{ValueKind::Tensor, constant->type()}, constant->shape()};
  if (!hints_) hints_ = shape_hints(graph_, captures_ ? captures_() : std::vector<ShapeHint>());
  return value < std::ssize(*hints_) ? (*hints_)[value] : ShapeHint();
}

ElementType Facts::type_of(ValueId value) {
  if (hints_ && value >= std::ssize(*hints_)) forget();
  return of(value).type.element;
}

const SizeIdentities& Facts::identities_of(ValueId value) {
  if (!identities_) {
    identities_ = size_identities(graph_, captures_ ? captures_() : std::vector<ShapeHint>());
    identities_->emplace_back();
  }
  return (*identities_)[std::min<std::size_t>(value, identities_->size() - 1)];
}

}  // namespace sardonyx::passes
