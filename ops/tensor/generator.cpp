// Operators that make a tensor from a description of it.
#include "ops/tensor/generator.h"

#include <cmath>

#include "core/convert.h"
#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

/// Adds the values of the attributes `name` and its plural, such as value_int and value_ints.
template <class T>
void collect_literals(const NodeParser& node, const std::string& name, std::vector<ConstantPtr>& values) {
  if (const auto scalar = node.find<T>(name))
    values.push_back(make_constant({Shape{}, std::vector<T>{*scalar}}));
  if (const auto list = node.find<std::vector<T>>(name + "s")) {
    values.push_back(make_constant({{std::ssize(*list)}, *list}));
  }
}

Literal parse_constant(NodeParser& node) {
  std::vector<ConstantPtr> values;
  for (const char* name : {"value", "sparse_value"}) {
    if (const auto tensor = node.find<ConstantPtr>(name)) values.push_back(*tensor);
  }
  collect_literals<int64_t>(node, "value_int", values);
  collect_literals<float>(node, "value_float", values);
  collect_literals<std::string>(node, "value_string", values);
  if (values.size() != 1) invalid_model("needs exactly one value attribute, but has {}", values.size());
  return {values.front()};
}

void infer_constant(const Literal& op, ShapeContext& node) { node.output(0).set_constant(op.value); }

ConstantOfShape parse_constant_of_shape(NodeParser& node) {
  const auto value = node.get<ConstantPtr>("value", make_constant(Tensor(ElementType::Float32, {})));
  if (value->size() != 1) invalid_model("attribute \"value\" must have one element, not {}", value->size());
  return {value};
}

void infer_constant_of_shape(const ConstantOfShape& op, ShapeContext& node) {
  const Port shape = node.input(0), y = node.output(0);
  y.unify_type(op.value->type());
  if (const auto length = list_length(shape)) y.with_rank(*length);
  if (const auto rank = y.rank()) unify_list_length(node, shape, *rank, "the shape has a size for each axis");
  if (const auto sizes = shape.elements()) {
    require_sizes(node, *sizes);
    y.unify_shape(*sizes);
  }
  if ((kSignedIntegers | kBool).contains(op.value->type()) && is_small(y)) {
    y.unify_elements(Dims(element_count(*concrete_shape(y)), scalar_of<int64_t>(op.value->tensor())));
  }
}

constexpr std::string_view kRangeLength = "Range has ceil((limit - start) / delta) elements";

void infer_integer_range(ShapeContext& node, Dim length) {
  const auto starts = node.input(0).elements(), limits = node.input(1).elements();
  const auto deltas = node.input(2).elements();
  if (!starts || !limits || !deltas) return;
  const Dim start = starts->front(), limit = limits->front(), delta = deltas->front();
  if (delta == 0) invalid_input("delta must not be 0");
  if (may_equal(delta, 0)) return;
  node.unify(length, max(ceil_div(limit - start, delta), 0), kRangeLength);

  const auto count = node.resolve(length).known();
  if (!count || *count > kMaxTrackedElements) return;
  Dims elements;
  for (int64_t i = 0; i < *count; ++i) elements.push_back(i == 0 ? start : elements.back() + delta);
  node.output(0).unify_elements(elements);
}

void infer_float_range(ShapeContext& node, Dim length) {
  const Tensor* start = node.input(0).constant();
  const Tensor* limit = node.input(1).constant();
  const Tensor* delta = node.input(2).constant();
  if (start == nullptr || limit == nullptr || delta == nullptr) return;
  const double step = scalar_of<double>(*delta);
  if (step == 0) invalid_input("delta must not be 0");
  double distance = scalar_of<double>(*limit) - scalar_of<double>(*start);
  // The specification subtracts in the inputs' type, or in float32 for narrower ones.
  if (start->type() != ElementType::Float64) distance = static_cast<float>(distance);
  const double count = std::ceil(distance / step);
  if (std::isnan(count) || count >= 0x1p63) invalid_input("cannot cover {} in steps of {}", distance, step);
  node.unify(length, static_cast<int64_t>(std::max(count, 0.0)), kRangeLength);
}

// The attribute stash_type asks for at least float32 between steps. Kernels compute in double regardless.
void infer_range(ShapeContext& node) {
  const Port y = node.output(0);
  for (const Port input : node.inputs()) {
    y.unify_type(input);
    require_single_element(node, input, "start, limit and delta are scalars");
  }
  y.require_type(kFloats | kSignedIntegers);
  const Dim length = y.with_rank(1)[0];
  if (kFloats.contains(y.type())) {
    infer_float_range(node, length);
  } else {
    infer_integer_range(node, length);
  }
}

EyeLike parse_eye_like(NodeParser& node) {
  return {.type = node.element_type("dtype"), .diagonal = node.get<int64_t>("k", 0)};
}

void infer_eye_like(const EyeLike& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  if (op.type) {
    y.unify_type(*op.type);
  } else {
    y.unify_type(x);
  }
  y.require_type(kNumbers | kBool);
  y.unify_shape(x.with_rank(2));
}

OneHot parse_one_hot(NodeParser& node) {
  return {.axis = node.get<int64_t>("axis", -1), .negative_counts_from_end = node.version() >= 11};
}

void infer_one_hot(const OneHot& op, ShapeContext& node) {
  const Port indices = node.input(0), depth = node.input(1), values = node.input(2), y = node.output(0);
  indices.require_type(kNumbers);
  y.unify_type(values);
  node.unify(values.with_rank(1)[0], 2, "the values are [off, on]");
  require_single_element(node, depth, "the depth is one number");
  const auto classes = whole_numbers(depth);
  if (!unify_rank_difference(y, indices, 1)) return;
  Dims sizes = *y.shape();
  const int axis = normalize_axis(op.axis, std::ssize(sizes));
  if (classes) {
    require_sizes(node, *classes);
    node.unify(sizes[axis], classes->front(), "the new axis has the size of the depth");
  }
  sizes.erase(sizes.begin() + axis);
  indices.unify_shape(sizes);
}

}  // namespace

Family generator_operators() {
  return {
      {"Constant",
       {1, 9, 11, 12, 13, 19, 21, 23, 24, 25},
       inputs(0),
       outputs(1),
       parse_constant,
       infer_constant},
      {"ConstantOfShape",
       {9, 20, 21, 23, 24, 25},
       inputs(1),
       outputs(1),
       parse_constant_of_shape,
       infer_constant_of_shape},
      {"EyeLike", {9, 22}, inputs(1), outputs(1), parse_eye_like, infer_eye_like},
      {"OneHot", {9, 11, 28}, inputs(3), outputs(1), parse_one_hot, infer_one_hot},
      {"Range", {11, 27}, inputs(3), outputs(1), infer_range},
  };
}

}  // namespace sardonyx::ops
