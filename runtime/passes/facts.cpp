#include "runtime/passes/facts.h"

namespace sardonyx::passes {

ShapeHint Facts::of(ValueId value) {
  if (const ConstantPtr& constant = graph_.values[value].constant)
    return {{ValueKind::Tensor, constant->type()}, constant->shape()};
  if (!hints_) hints_ = shape_hints(graph_, captures_ ? captures_() : std::vector<ShapeHint>());
  return value < std::ssize(*hints_) ? (*hints_)[value] : ShapeHint();
}

}  // namespace sardonyx::passes
