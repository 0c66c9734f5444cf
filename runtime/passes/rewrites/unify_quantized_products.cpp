// Every spelling of an 8-bit product becomes one `QuantizedProduct`: MatMulInteger and ConvInteger,
// QLinearMatMul and QLinearConv, and a MatMul, Gemm or Conv after DequantizeLinear nodes (QDQ), with the
// QuantizeLinear that follows it.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/convert.h"
#include "ops/math/cast.h"
#include "ops/math/matmul.h"
#include "ops/math/quantization.h"
#include "ops/math/quantized_product.h"
#include "runtime/passes/rewrites/quantization.h"

namespace sardonyx::passes {
namespace {

using enum ElementType;
using Product = ops::QuantizedProduct;
using Inputs = std::array<ValueId, Product::kInputCount>;

void require_single(Rewriter& graph, ValueId value, ElementType type) {
  if (value == kAbsent) return;
  const std::optional<Shape> shape = graph.shape(value);
  require(graph.type(value) == type && (shape == Shape{} || shape == Shape{1}),
          "its input or its result may have more than one scale or zero point");
}

void require_by_channel(Rewriter& graph, ValueId value, ElementType type, int64_t channels) {
  if (value == kAbsent) return;
  const std::optional<Shape> shape = graph.shape(value);
  require(graph.type(value) == type &&
              (shape == Shape{} || shape == Shape{1} || (channels > 0 && shape == Shape{channels})),
          "its weights have no scale, zero point and bias for each output channel");
}

bool is_convolution(const Node& node) { return node.op->name().find("Conv") != std::string_view::npos; }

/// `node` is the MatMul or the Conv, under any of its names. The shape of the weights may have sizes that
/// vary.
Term add_product(Rewriter& graph, const Node& node, const Inputs& inputs, Product product,
                 const Shape& weights) {
  if (is_convolution(node)) product.conv = node.op->as<ops::Conv>();
  require(product.conv ? weights.size() == 3 || weights.size() == 4 : weights.size() >= 2,
          "its weights are a vector, or those of a 3-D convolution");
  const int64_t channels = product.conv ? weights.front() : weights.back();
  const int64_t terms = product.conv ? element_count(ShapeView(weights).subspan(1)) : weights.end()[-2];
  require(terms <= Product::kMostTerms, "its sums are too long");
  require_by_channel(graph, inputs[Product::kWeightScales], Float32, channels);
  require_single(graph, inputs[Product::kInputScale], Float32);

  const Term result = graph.add_value({});
  Attributes attributes = node.attributes;
  attributes["bounds"] =
      Ints{static_cast<int64_t>(product.result_type), product.lowest, product.highest};  // For merging.
  graph.add_node({.op_type = std::string(Product::kName),
                  .inputs = {inputs.begin(), inputs.end()},
                  .outputs = {result.value()},
                  .attributes = std::move(attributes),
                  .op = ops::make_operation(product)});
  return result;
}

Shape require_weights(Rewriter& graph, const Node& node, ValueId weights) {
  const std::optional<Shape> shape = graph.shape(weights);
  require(is_byte(graph.type(weights)) && shape && shape->size() >= 2,
          "its weights are no matrices of 8 bits");
  require(!is_convolution(node) || graph.constant(weights), "its weights are not constant");
  return *shape;
}

Term from_integer_operator(Rewriter& graph, const Node& node, const Inputs& inputs, ElementType result_type) {
  const ElementType type = graph.type(inputs[Product::kInput]);
  require(is_byte(type), "its input is not of 8-bit integers");
  require_single(graph, inputs[Product::kInputZeroPoint], type);
  const Shape weights = require_weights(graph, node, inputs[Product::kWeights]);
  const int64_t channels = is_convolution(node) ? weights.front() : weights.back();
  require_by_channel(graph, inputs[Product::kWeightZeroPoints], graph.type(inputs[Product::kWeights]),
                     channels);
  require_by_channel(graph, inputs[Product::kBias], Int32, channels);
  return add_product(graph, node, inputs, {.result_type = result_type}, weights);
}

// A Cast to float32 that follows is taken in.
void unify_integer_product(Rewriter& graph, const Node& node) {
  const Node* cast = graph.only_reader(node.output(0));
  const bool is_cast = cast != nullptr && cast->is("Cast") && cast->op->as<ops::Cast>().to == Float32;
  const Node& last = is_cast ? *cast : node;
  graph.replace({&node, &last}, last.outputs, [&] {
    const Inputs inputs{node.input(0), kAbsent, node.input(2), node.input(1), kAbsent,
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

/// The nodes from a QDQ product to its QuantizeLinear, and what they make of its result.
struct Requantization {
  std::vector<const Node*> nodes;
  Product product{.result_type = Float32};
  ValueId scale = kAbsent;
  ValueId zero_point = kAbsent;
};

// A Relu or a Clip on the way becomes bounds on the quantised result.
Requantization requantization_after(Rewriter& graph, const Node& node) {
  const Node* next = graph.only_reader(node.output(0));
  const Node* clip =
      next != nullptr && (next->is("Relu") || next->is("Clip")) && next->input(0) == node.output(0) ? next
                                                                                                    : nullptr;
  const Node* quantize = clip != nullptr ? graph.only_reader(clip->output(0)) : next;
  const std::optional<ByteScale> by = byte_scale_of(graph, quantize, "QuantizeLinear");
  if (!by) return {{&node}};
  const auto bound = [&](int input, double absent) {
    if (clip != nullptr && clip->is("Relu") && input == 1) return std::optional(0.);
    const ValueId value = clip != nullptr ? clip->input(input) : kAbsent;
    return value == kAbsent ? absent : graph.rank(value) == 0 ? graph.scalar(value) : std::nullopt;
  };
  const std::optional<double> low = bound(1, -INFINITY), high = bound(2, INFINITY);
  if (!low || !high || !(*low <= *high)) return {{&node}};
  return {{&node, clip != nullptr ? clip : &node, quantize},
          {.result_type = by->type, .lowest = by->quantize(*low), .highest = by->quantize(*high)},
          quantize->input(1),
          quantize->input(2)};
}

// Only finite numbers leave the product as the integers have it.
bool is_finite_bias(Rewriter& graph, ValueId bias) {
  const Node* dequantize = graph.producer(bias);
  if (dequantize != nullptr && dequantize->is("DequantizeLinear"))
    return graph.constant(dequantize->input(0)) && is_finite_constant(graph, dequantize->input(1));
  return bias == kAbsent || is_finite_constant(graph, bias);
}

void unify_qdq_product(Rewriter& graph, const Node& node) {
  const Node *data = graph.producer(node.input(0)), *right = graph.producer(node.input(1));
  // PyTorch quantises a layer's weights before it turns them.
  const Node* turn =
      right != nullptr && right->is("Transpose") && node.is("MatMul") && swaps_matrix(graph, *right)
          ? right
          : nullptr;
  if (turn != nullptr) right = graph.producer(turn->input(0));
  if (data == nullptr || right == nullptr || !data->is("DequantizeLinear") || !right->is("DequantizeLinear"))
    return;

  const ValueId bias = node.input(2);
  const std::optional<Shape> stored_shape = graph.shape(right->input(0));
  const ops::Gemm gemm = node.is("Gemm") ? node.op->as<ops::Gemm>() : ops::Gemm{1, 1};
  const bool is_turned = gemm.transpose_b || turn != nullptr;
  const int64_t channel_axis =
      node.is("Conv") || is_turned || !stored_shape ? 0 : std::ssize(*stored_shape) - 1;
  const bool takes_bias =
      bias == kAbsent || node.is("Conv") ||
      (stored_shape && !stored_shape->empty() && graph.shape(bias) == Shape{(*stored_shape)[channel_axis]});
  const Requantization end =
      takes_bias && is_finite_bias(graph, bias) ? requantization_after(graph, node) : Requantization{{&node}};

  graph.replace(end.nodes, end.nodes.back()->outputs, [&] {
    require(byte_scale_of(graph, data, "DequantizeLinear").has_value(),
            "its input is not of 8-bit integers with one constant scale");
    require(gemm.alpha == 1 && gemm.beta == 1 && !gemm.transpose_a,
            "it scales its terms, or transposes its input");
    Shape shape = require_weights(graph, node, right->input(0));
    require(!node.is("Gemm") || (graph.rank(node.input(0)) == 2 && shape.size() == 2),
            "an operand may not be a matrix");
    require(graph.type(right->output(0)) == Float32 && (bias == kAbsent || graph.type(bias) == Float32),
            "it is not in float32");
    const auto& quantization = right->op->as<ops::LinearQuantization>();
    require(is_finite_constant(graph, right->input(1)) && quantization.block_size == 0 &&
                (graph.constant(right->input(1))->size() == 1 ||
                 normalize_axis(quantization.axis, std::ssize(shape)) == channel_axis),
            "its weights have no constant scale for each output channel");
    require_by_channel(graph, right->input(2), graph.type(right->input(0)), shape[channel_axis]);

    for (const Node* shared : {data, right, turn != nullptr ? turn : right}) graph.absorb(*shared);
    const Term stored = graph[right->input(0)], weights = is_turned ? call("Transpose", {stored}) : stored;
    if (is_turned) std::ranges::reverse(shape);
    const Inputs inputs{data->input(0),  data->input(1),  data->input(2),
                        weights.value(), right->input(1), right->input(2),
                        end.scale,       end.zero_point,  takes_bias ? bias : kAbsent};
    const Term product = add_product(graph, node, inputs, end.product, shape);
    return takes_bias ? product : product + graph[bias];
  });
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
