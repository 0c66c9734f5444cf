#include "backends/reference/control/idle_body.h"

#include "sardonyx/error.h"

namespace sardonyx::reference {
namespace {

ValueInfo declaration_of(const ShapeHint& hint) {
  ValueInfo info{.type = hint.type};
  if (!hint.shape) return info;
  info.shape.emplace();
  for (const int64_t size : *hint.shape) info.shape->push_back({.size = size});
  return info;
}

Shape complete_shape(const std::optional<Shape>& inferred, const std::vector<Dimension>& declared) {
  Shape shape = inferred.value_or(Shape(declared.size(), ShapeHint::kVaries));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != ShapeHint::kVaries) continue;
    shape[axis] = shape.size() == declared.size() ? declared[axis].size.value_or(0) : 0;
  }
  return shape;
}

}  // namespace

std::vector<ShapeHint> hints_of(std::span<const Value> values) {
  std::vector<ShapeHint> hints;
  for (const Value& value : values) {
    hints.push_back({value.type(), value.is_tensor() ? std::optional(value.shape()) : std::nullopt});
  }
  return hints;
}

ShapeHint predict_output(const Graph& body, std::span<const ShapeHint> inputs, int index) {
  Graph fed = body;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    fed.values[fed.inputs[i]].declared = declaration_of(inputs[i]);
  const ValueId output = body.outputs[index];
  const ShapeHint inferred = shape_hints(fed, std::vector<ShapeHint>(body.captures.size()))[output];
  const ValueInfo& declared = body.values[output].declared;
  return {inferred.type.element != ElementType::Undefined ? inferred.type : declared.type,
          complete_shape(inferred.shape, declared.shape.value_or(std::vector<Dimension>{}))};
}

}  // namespace sardonyx::reference
