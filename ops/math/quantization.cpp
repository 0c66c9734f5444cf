#include "ops/math/quantization.h"

#include "ops/families.h"
#include "ops/math/elementwise.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kInt32{ElementType::Int32};
constexpr TypeSet kScales = kFloats | TypeSet{ElementType::Float8E8M0};
constexpr TypeSet kQuantized =
    kTinyIntegers | TypeSet{ElementType::Int8,       ElementType::UInt8,          ElementType::Int16,
                            ElementType::UInt16,     ElementType::Float8E4M3FN,   ElementType::Float8E4M3FNUZ,
                            ElementType::Float8E5M2, ElementType::Float8E5M2FNUZ, ElementType::Float6E2M3,
                            ElementType::Float6E3M2, ElementType::Float4E2M1};

/// These attributes are 0 when they are not set.
std::optional<ElementType> type_if_set(const NodeParser& node, std::string_view name) {
  return node.get<int64_t>(name, 0) == 0 ? std::nullopt : node.element_type(name);
}

LinearQuantization parse_quantization(NodeParser& node) {
  const LinearQuantization op{.axis = node.get<int64_t>("axis", 1),
                              .block_size = node.get<int64_t>("block_size", 0),
                              .output_type = type_if_set(node, "output_dtype"),
                              .precision = type_if_set(node, "precision"),
                              .saturate = node.flag("saturate", true)};
  if (op.block_size < 0) invalid_model("block_size is {}, but must not be negative", op.block_size);
  if (op.precision && !kFloats.contains(*op.precision)) {
    invalid_model("cannot divide in the precision of {}", to_string(*op.precision));
  }
  return op;
}

void unify_blocks(const LinearQuantization& op, Port x, Port scale, ShapeContext& node) {
  const std::optional<int> rank = node.unify_ranks({x, scale});
  if (!rank) return;
  Dims blocks = *x.shape();
  Dim& length = blocks[normalize_axis(op.axis, *rank)];
  length = ceil_div(length, Dim(op.block_size));
  const Dims scales = *scale.shape();
  for (int axis = 0; axis < *rank; ++axis) node.unify(scales[axis], blocks[axis], "each block has one scale");
}

/// For the scale and for the zero point. Exporters mix scalars with vectors of one element.
void unify_granularity(const LinearQuantization& op, Port parameter, ShapeContext& node) {
  const Port x = node.input(0);
  const std::optional<Dims> shape = parameter.shape();
  if (!shape || shape->empty()) return;
  if (shape->size() == 1 && may_equal(shape->front(), 1)) return;
  if (op.block_size > 0) return unify_blocks(op, x, parameter, node);
  if (shape->size() > 1)
    invalid_input("a scale or zero point of shape {} needs a block_size", to_string(*shape));
  if (const std::optional<Dims> input = x.shape()) {
    node.unify(shape->front(), (*input)[normalize_axis(op.axis, std::ssize(*input))],
               "there is one scale and zero point for each index of the axis");
  }
}

void unify_quantized_shapes(const LinearQuantization& op, ShapeContext& node) {
  const Port scale = node.input(1), zero_point = node.input(2);
  node.output(0).unify_shape(node.input(0));
  unify_granularity(op, scale, node);
  unify_granularity(op, zero_point, node);
  if (scale.rank() && zero_point.rank()) {
    node.unify(product(*scale.shape()), product(*zero_point.shape()), "each scale has one zero point");
  }
}

void infer_quantize(const LinearQuantization& op, ShapeContext& node) {
  const Port zero_point = node.input(2), y = node.output(0);
  node.input(0).require_type(kFloats | kInt32);
  node.input(1).require_type(kScales | kInt32);
  if (op.output_type || !zero_point) y.unify_type(op.output_type.value_or(ElementType::UInt8));
  if (zero_point) y.unify_type(zero_point);
  y.require_type(kQuantized);
  unify_quantized_shapes(op, node);
}

void infer_dequantize(const LinearQuantization& op, ShapeContext& node) {
  const Port x = node.input(0), scale = node.input(1), y = node.output(0);
  node.input(2).unify_type(x);
  x.require_type(kQuantized | kInt32);
  scale.require_type(kScales);
  if (op.output_type) {
    y.unify_type(*op.output_type);
  } else {
    y.unify_type(scale);
  }
  y.require_type(kFloats);
  unify_quantized_shapes(op, node);
}

void infer_dynamic_quantize(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0), scale = node.output(1), zero_point = node.output(2);
  for (const Port real : {x, scale}) real.unify_type(ElementType::Float32);
  for (const Port quantized : {y, zero_point}) quantized.unify_type(ElementType::UInt8);
  for (const Port scalar : {scale, zero_point}) scalar.with_rank(0);
  y.unify_shape(x);
}

}  // namespace

Family quantization_operators() {
  const auto versions = {10, 13, 19, 21, 23, 24, 25, 28};
  return {
      {"QuantizeLinear", versions, inputs(2, 3), outputs(1), parse_quantization, infer_quantize},
      {"DequantizeLinear", versions, inputs(2, 3), outputs(1), parse_quantization, infer_dequantize},
      {"DynamicQuantizeLinear", {11}, inputs(1), outputs(3), infer_dynamic_quantize},
  };
}

}  // namespace sardonyx::ops
