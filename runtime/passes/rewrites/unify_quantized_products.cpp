// Every spelling of an 8-bit product with constant weights becomes one `QuantizedProduct`: MatMulInteger and
// ConvInteger, QLinearMatMul and QLinearConv, and a MatMul, Gemm or Conv between DequantizeLinear nodes
// (QDQ).
#include <algorithm>
#include <array>
#include <cmath>

#include "core/convert.h"
#include "core/error.h"
#include "ops/math/cast.h"
#include "ops/math/matmul.h"
#include "ops/math/quantization.h"
#include "ops/math/quantized_product.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

using enum ElementType;
using Product = ops::QuantizedProduct;
using Inputs = std::array<ValueId, Product::kInputCount>;

bool is_byte(ElementType type) { return type == Int8 || type == UInt8; }

// Each check throws the reason to keep the old nodes.
void require(bool holds, std::string_view otherwise) {
  if (!holds) unsupported("{}", otherwise);
}

void require_single(Rewriter& graph, ValueId value, ElementType type) {
  if (value == kAbsent) return;
  const std::optional<Shape> shape = graph.shape(value);
  require(graph.type(value) == type && (shape == Shape{} || shape == Shape{1}),
          "its input or its result may have more than one scale or zero point");
}

void require_by_channel(Rewriter& graph, ValueId value, ElementType type, int64_t channels) {
  if (value == kAbsent) return;
  const std::optional<Shape> shape = graph.shape(value);
  require(graph.type(value) == type && (shape == Shape{} || shape == Shape{1} || shape == Shape{channels}),
          "its weights have no scale, zero point and bias for each output channel");
}

/// `node` is the MatMul or the Conv, under any of its names.
Term add_product(Rewriter& graph, const Node& node, const Inputs& inputs, const Shape& weights,
                 ElementType result_type) {
  Product product{.result_type = result_type};
  if (node.op->name().find("Conv") != std::string_view::npos) product.conv = node.op->as<ops::Conv>();
  require(product.conv ? product.conv->group == 1 && (weights.size() == 3 || weights.size() == 4)
                       : weights.size() == 2,
          "its weights are grouped, batched or 3-D");
  const int64_t channels = weights[product.conv ? 0 : 1];
  require(channels > 0 && element_count(weights) / channels <= Product::kMostTerms, "its sums are too long");
  require_by_channel(graph, inputs[Product::kWeightScales], Float32, channels);
  require_single(graph, inputs[Product::kInputScale], Float32);
  const Term result = graph.add_value({});
  graph.add_node({.op_type = std::string(Product::kName),
                  .inputs = {inputs.begin(), inputs.end()},
                  .outputs = {result.value()},
                  .attributes = node.attributes,
                  .op = ops::make_operation(product)});
  return result;
}

ConstantPtr require_weights(Rewriter& graph, ValueId value, ValueId zero_points, int channel_axis) {
  const ConstantPtr weights = graph.constant(value);
  require(weights && is_byte(weights->type()) && weights->shape().size() >= 2,
          "its weights are no constant of 8 bits");
  require(zero_points == kAbsent || graph.constant(zero_points), "its weights' zero points are not constant");
  require_by_channel(graph, zero_points, weights->type(), weights->shape()[channel_axis]);
  return weights;
}

Term from_integer_operator(Rewriter& graph, const Node& node, const Inputs& inputs, ElementType result_type) {
  const ElementType type = graph.type(inputs[Product::kInput]);
  require(is_byte(type), "its input is not of 8-bit integers");
  require_single(graph, inputs[Product::kInputZeroPoint], type);
  const bool is_conv = node.is("ConvInteger") || node.is("QLinearConv");
  const ConstantPtr weights =
      require_weights(graph, inputs[Product::kWeights], inputs[Product::kWeightZeroPoints], is_conv ? 0 : 1);
  require_by_channel(graph, inputs[Product::kBias], Int32, weights->shape().front());
  return add_product(graph, node, inputs, weights->shape(), result_type);
}

// A Cast to float32 that follows is taken in, as scales of 1.
void unify_integer_product(Rewriter& graph, const Node& node) {
  const Node* cast = graph.only_reader(node.output(0));
  const bool is_cast = cast != nullptr && cast->is("Cast") && cast->op->as<ops::Cast>().to == Float32;
  const Node& last = is_cast ? *cast : node;
  graph.replace({&node, &last}, last.outputs, [&] {
    const ValueId scales =
        is_cast ? graph.add_constant(make_constant(Tensor({}, Floats{1}))).value() : kAbsent;
    const Inputs inputs{node.input(0), kAbsent, node.input(2), node.input(1), scales,
                        node.input(3), kAbsent, kAbsent,       kAbsent};
    return from_integer_operator(graph, node, inputs, is_cast ? Float32 : Int32);
  });
}

void unify_qlinear_product(Rewriter& graph, const Node& node) {
  graph.replace({&node}, node.outputs, [&] {
    Inputs inputs;
    for (int i = 0; i < Product::kInputCount; ++i) inputs[i] = node.input(i);
    const ElementType result_type = graph.type(inputs[Product::kOutputZeroPoint]);
    require(is_byte(result_type), "its result is not of 8-bit integers");
    require_single(graph, inputs[Product::kOutputScale], Float32);
    require_single(graph, inputs[Product::kOutputZeroPoint], result_type);
    return from_integer_operator(graph, node, inputs, result_type);
  });
}

// The input stays dequantised, so that the layer before can round it in its epilogue.
Term from_qdq(Rewriter& graph, const Node& node, const Node& data, const Node& dequantize) {
  // With fewer, copying the windows costs more than the integers save.
  constexpr int64_t kFewestChannels = 16;
  const double scale = std::abs(graph.scalar(data.input(1)).value_or(0));
  require(is_byte(graph.type(data.input(0))) && graph.type(data.output(0)) == Float32 && scale > 1e-18 &&
              scale < 1e18,
          "its input is not of 8-bit integers with one constant scale");
  const ops::Gemm gemm = node.is("Gemm") ? node.op->as<ops::Gemm>() : ops::Gemm{1, 1};
  require(gemm.alpha == 1 && gemm.beta == 1 && !gemm.transpose_a,
          "it scales its terms, or transposes its input");
  require(!node.is("Gemm") || graph.rank(node.input(0)) == 2, "its input may not be a matrix");

  const int channel_axis = node.is("Conv") || gemm.transpose_b ? 0 : 1;
  Shape shape = require_weights(graph, dequantize.input(0), dequantize.input(2), channel_axis)->shape();
  require(!node.is("Conv") || shape[1] >= kFewestChannels, "it has too few input channels to gain");
  const auto& quantization = dequantize.op->as<ops::LinearQuantization>();
  const ConstantPtr scales = graph.constant(dequantize.input(1), Float32);
  const auto is_finite = [](float number) { return std::isfinite(number); };
  require(scales && std::ranges::all_of(scales->tensor().data<float>(), is_finite) &&
              quantization.block_size == 0 &&
              (scales->size() == 1 || normalize_axis(quantization.axis, std::ssize(shape)) == channel_axis),
          "its weights have no constant scale for each output channel");

  const Term stored = graph[dequantize.input(0)];
  const Term weights = gemm.transpose_b ? call("Transpose", {stored}) : stored;
  if (gemm.transpose_b) std::ranges::reverse(shape);
  const ValueId bias = node.input(2);
  const Inputs inputs{node.input(0),
                      data.input(1),
                      kAbsent,
                      weights.value(),
                      dequantize.input(1),
                      dequantize.input(2),
                      kAbsent,
                      kAbsent,
                      node.is("Conv") ? bias : kAbsent};
  const Term product = add_product(graph, node, inputs, shape, Float32);
  return node.is("Gemm") && bias != kAbsent ? product + graph[bias] : product;
}

void unify_qdq_product(Rewriter& graph, const Node& node) {
  const Node *data = graph.producer(node.input(0)), *weights = graph.producer(node.input(1));
  if (data == nullptr || weights == nullptr || !data->is("DequantizeLinear") ||
      !weights->is("DequantizeLinear"))
    return;
  // Weights that several products share go once none reads them.
  const bool owns_weights = graph.only_reader(node.input(1)) == &node;
  graph.replace({&node, owns_weights ? weights : &node}, node.outputs,
                [&] { return from_qdq(graph, node, *data, *weights); });
}

}  // namespace

void unify_quantized_products(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    if (node.is("MatMulInteger") || node.is("ConvInteger")) unify_integer_product(graph, node);
    if (node.is("QLinearMatMul") || node.is("QLinearConv")) unify_qlinear_product(graph, node);
    if (node.is("MatMul") || node.is("Gemm") || node.is("Conv")) unify_qdq_product(graph, node);
  });
}

}  // namespace sardonyx::passes
