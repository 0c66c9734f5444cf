#include "tools/random_graphs/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/type_set.h"
#include "graph/operator_name.h"
#include "ops/registry.h"

namespace sardonyx::random_graphs {
namespace {

using enum ElementType;

// These keep a graph to a few milliseconds.
constexpr int64_t kMostNewElements = 3000;
constexpr int64_t kMostReusedElements = 12000;

bool is_dynamic_size(int64_t size) { return std::ranges::count(kDynamicSizes, size) != 0; }

void throw_if_wild(const Node& /*node*/, std::span<const Value* const> inputs, Tensor& result) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (!is_tame(inputs, result) ||
      (kFloats.contains(result.type()) && !std::ranges::all_of(widen<double>(result), is_finite)))
    throw WildResult();
}

}  // namespace

bool is_dynamic(const Shape& shape) { return std::ranges::any_of(shape, is_dynamic_size); }

Draft::Draft(Dice& chooser, int version)
    : dice(chooser),
      opset(version),
      slip_chance_(dice.pick({0., 0., 0.02, 0.05, 0.1})),
      stepwise_(throw_if_wild) {}

Draft::Draft(Draft* outer) : Draft(outer->dice, outer->opset) { outer_ = outer; }

int64_t Draft::random_size() {
  if (dice.chance(0.015)) return 0;
  if (dice.chance(0.2)) return 1;
  if (dice.chance(0.2)) return dice.one_of(kDynamicSizes);
  return dice.chance(0.7) ? dice.between(2, 6) : dice.pick({8, 9, 15, 16, 17, 24, 32, 33, 70});
}

Shape Draft::random_shape(int64_t rank) {
  Shape shape(rank);
  do {
    for (int64_t& size : shape) size = random_size();
  } while (element_count(shape) > kMostNewElements);
  return shape;
}

Tensor Draft::random_tensor(ElementType type, const Shape& shape, double low, double high) {
  std::vector<double> numbers(element_count(shape));
  for (double& x : numbers)
    x = kFloats.contains(type) ? dice.uniform(low, high) : std::floor(dice.uniform(low, high + 1));
  return make_tensor<double>(type, shape, numbers);
}

ValueId Draft::fixed_input(const Tensor& tensor) { return add_input(tensor, false); }

ValueId Draft::input(const Tensor& tensor) { return add_input(tensor, true); }

ValueId Draft::data(const Shape& shape, double low, double high) {
  return input(random_tensor(Float32, shape, low, high));
}

ValueId Draft::constant(const Tensor& tensor) {
  return outer_ != nullptr && dice.coin() ? capture(outer_->constant(tensor)) : add_value(tensor, true);
}

ValueId Draft::parameter(const Tensor& tensor) {
  if (slips()) return fixed_input(tensor);
  const ValueId stored = constant(tensor);
  if (!dice.chance(0.04)) return stored;
  return tensor.type() == Float32 && dice.coin() ? node("Neg", {node("Neg", {stored})})
                                                 : node("Identity", {stored});
}

ValueId Draft::weights(const Shape& shape, double low, double high) {
  // Shared weights may be packed in several ways.
  for (ValueId id = 0; low < 0 && id < std::ssize(values_); ++id) {
    const ConstantPtr& stored = graph_.values[id].constant;
    if (stored && stored->type() == Float32 && stored->shape() == shape && dice.chance(0.3)) return id;
  }
  return parameter(random_tensor(Float32, shape, low, high));
}

ValueId Draft::number(double value) {
  if (slips()) value *= dice.pick({0.98, 1.02, 1.5});
  return parameter(Tensor(Shape{}, std::vector{static_cast<float>(value)}));
}

ValueId Draft::integers(const Ints& values) { return parameter(Tensor({std::ssize(values)}, values)); }

ValueId Draft::find(FunctionRef<bool(const Shape&)> fits) {
  for (auto id = static_cast<ValueId>(values_.size()) - 1; id >= 0; --id) {
    if (!values_[id].is_tensor() || graph_.values[id].constant) continue;
    const Tensor& tensor = values_[id].tensor();
    if (tensor.type() == Float32 && tensor.size() <= kMostReusedElements && fits(tensor.shape()) &&
        dice.chance(0.75))
      return id;
  }
  return kAbsent;
}

ValueId Draft::any(int64_t least_rank, int64_t most_rank) {
  const ValueId found = find(
      [&](const Shape& shape) { return std::ssize(shape) >= least_rank && std::ssize(shape) <= most_rank; });
  return found != kAbsent ? found : data(random_shape(dice.between(least_rank, most_rank)));
}

ValueId Draft::filled(int64_t least_rank, int64_t most_rank) {
  const auto fits = [&](const Shape& shape) {
    return std::ssize(shape) >= least_rank && std::ssize(shape) <= most_rank &&
           element_count(ShapeView(shape).subspan(1)) > 0;
  };
  if (const ValueId found = find(fits); found != kAbsent) return found;
  Shape shape;
  while (!fits(shape)) shape = random_shape(dice.between(least_rank, most_rank));
  return data(shape);
}

ValueId Draft::node(std::string_view op, std::vector<ValueId> inputs, Attributes attributes) {
  return node_with_outputs(1, op, std::move(inputs), std::move(attributes)).front();
}

std::vector<ValueId> Draft::node_with_outputs(int64_t output_count, std::string_view op,
                                              std::vector<ValueId> inputs, Attributes attributes,
                                              const std::vector<ValueId>& captures) {
  const auto [domain, op_type] = OperatorName(op);
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  inputs.insert(inputs.end(), captures.begin(), captures.end());
  std::vector<ValueId> outputs(output_count);
  for (ValueId& id : outputs) id = add_value({}, false);
  graph_.nodes.push_back({.name = "to_" + graph_.name_of(outputs.front()),
                          .domain = domain,
                          .op_type = op_type,
                          .opset = domain.empty() ? opset : 1,
                          .inputs = std::move(inputs),
                          .capture_count = static_cast<int>(captures.size()),
                          .outputs = outputs,
                          .attributes = std::move(attributes)});
  ops::parse_operations(graph_);
  ops::require_supported(graph_);
  try {
    stepwise_.run(graph_, graph_.nodes.back(), values_);
  } catch (const WildResult&) {
    graph_.nodes.pop_back();
    for (const ValueId id : outputs) values_[id] = {};
    throw;
  }
  // No fusion may swallow a value that is needed elsewhere.
  if (outer_ == nullptr && slips()) output(outputs.front());
  return outputs;
}

std::vector<ValueId> Draft::node_with_list(int64_t output_count, std::string_view op, ValueId input,
                                           const std::string& name, const Ints& list, int since,
                                           Attributes attributes) {
  if (opset >= since)
    return node_with_outputs(output_count, op, {input, integers(list)}, std::move(attributes));
  attributes[name] = list;
  return node_with_outputs(output_count, op, {input}, std::move(attributes));
}

ValueId Draft::reshape(ValueId input, const Shape& target) {
  // A 0 copies the input's size, which keeps a dynamic axis dynamic.
  const Shape source = shape(input);
  Ints written = target;
  bool has_other_zero = false;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const bool is_kept = axis < source.size() && source[axis] == target[axis];
    if (is_kept && is_dynamic_size(target[axis])) written[axis] = 0;
    has_other_zero |= !is_kept && target[axis] == 0;
  }
  if (has_other_zero) {
    return opset >= 14 ? node("Reshape", {input, integers(target)}, {{"allowzero", 1}}) : data(target);
  }
  if (!target.empty() && element_count(target) > 0 && dice.coin())
    written[dice.between(0, std::ssize(target) - 1)] = -1;
  return node("Reshape", {input, integers(written)});
}

ValueId Draft::cast(ValueId input, ElementType type) {
  return node("Cast", {input}, {{"to", static_cast<int64_t>(type)}});
}

ValueId Draft::argument(const Tensor& example) {
  const ValueId id = graph_.inputs.emplace_back(add_value(example, false));
  ValueInfo& declared = graph_.values[id].declared;
  declared.type = values_[id].type();
  if (example.rank() == 0) declared.shape.emplace();
  return id;
}

ValueId Draft::capture(ValueId outer_value) {
  captured_.push_back(outer_value);
  return graph_.captures.emplace_back(add_value(outer_->value(outer_value), false));
}

void Draft::output(ValueId id) {
  if (std::ranges::count(graph_.outputs, id) != 0) return;
  graph_.values[id].declared.type = values_[id].type();
  graph_.outputs.push_back(id);
}

ValueId Draft::add_value(const Value& value, bool is_constant) {
  values_.push_back(value);
  return graph_.add_value({.declared = {.name = fresh_name()},
                           .constant = is_constant ? make_constant(value.tensor()) : nullptr});
}

ValueId Draft::add_input(const Tensor& tensor, bool may_be_dynamic) {
  if (outer_ != nullptr) return capture(outer_->add_input(tensor, may_be_dynamic));
  const ValueId id = argument(tensor);
  std::vector<Dimension>& declared = graph_.values[id].declared.shape.emplace();
  for (const int64_t size : tensor.shape()) {
    declared.push_back(may_be_dynamic && is_dynamic_size(size)
                           ? Dimension{.expression = fmt::format("n{}", size)}
                           : Dimension{size});
  }
  return id;
}

std::string Draft::fresh_name() {
  return outer_ != nullptr ? outer_->fresh_name() : fmt::format("v{}", names_++);
}

}  // namespace sardonyx::random_graphs
