#include "runtime/state/initial_state.h"

#include <algorithm>

#include "core/error.h"

namespace sardonyx {

std::optional<int> length_axis_of(const Graph& graph, ValueId input, ValueId output) {
  const auto &past = graph.values[input].declared.shape, &present = graph.values[output].declared.shape;
  if (!past) return std::nullopt;
  const int rank = static_cast<int>(past->size());
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Dimension& size = (*past)[axis];
    const std::string next = present && std::ssize(*present) == rank ? (*present)[axis].expression : "";
    const bool is_as_in_kv_caches = rank >= 4 && axis == rank - 2;
    const bool is_named = !size.expression.empty() && !next.empty();
    if (!size.size && (is_named ? size.expression != next && axis > 0 : is_as_in_kv_caches)) return axis;
  }
  // Hand-written exports often give a cache's two lengths one name.
  const auto extends_it = [&](const Node& node) {
    return std::ranges::count(node.outputs, output) != 0 && std::ranges::count(node.inputs, input) != 0 &&
           (node.is("Concat") || node.op_type.ends_with("Attention"));
  };
  const bool is_cache =
      graph.name_of(input).starts_with("past") || std::ranges::any_of(graph.nodes, extends_it);
  return is_cache && rank >= 4 && !(*past)[rank - 2].size ? std::optional(rank - 2) : std::nullopt;
}

int64_t InitialStates::size_of(ValueId input, std::size_t axis, std::span<const NamedValue> given) {
  const Dimension& wanted = (*graph_.values[input].declared.shape)[axis];
  if (wanted.size) return *wanted.size;
  std::optional<int64_t> batch;
  for (const ValueId other : graph_.inputs) {
    const auto& [name, type, shape] = graph_.values[other].declared;
    const auto fed = std::ranges::find(given, name, &NamedValue::name);
    if (fed == given.end() || !fed->value.is_tensor() || fed->value.shape().empty()) continue;
    const Shape& sizes = fed->value.shape();
    batch = batch.value_or(sizes.front());
    for (std::size_t i = 0; shape && i < std::min(shape->size(), sizes.size()); ++i) {
      if (!wanted.expression.empty() && (*shape)[i].expression == wanted.expression) return sizes[i];
    }
  }
  if (!hints_) hints_ = shape_hints(graph_);
  const std::optional<Shape>& hinted = (*hints_)[input].shape;
  if (hinted && (*hinted)[axis] != ShapeHint::kVaries) return (*hinted)[axis];
  if (batch && axis < 2) return *batch;
  invalid_input(
      "the model does not say how large axis {} of state {:?} is; give it a first value with set_state", axis,
      graph_.name_of(input));
}

Value InitialStates::make(ValueId input, std::optional<int> length_axis, std::span<const NamedValue> given) {
  const auto& [declared, constant] = graph_.values[input];
  if (constant) return constant->tensor().clone();
  if (declared.type.optional) return {};
  if (declared.type.kind == ValueKind::Sequence) return Sequence{declared.type.element};
  if (declared.type.kind != ValueKind::Tensor || declared.type.element == ElementType::Undefined ||
      !declared.shape)
    invalid_input("the model does not declare the shape of state {:?}; give it a first value with set_state",
                  declared.name);
  Shape shape(declared.shape->size());
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    shape[axis] = axis == length_axis ? 0 : size_of(input, axis, given);
  return Tensor(declared.type.element, shape);
}

}  // namespace sardonyx
