// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear with one scale for the whole tensor.
#include "backends/onednn/bind/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/planning/non_finite.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "ops/math/quantization.h"
#include "ops/nn/convolution.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::onednn {
namespace {

bool has_one_scale(const Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::LinearQuantization>();
  return planner.is_float(node.input(1)) && is_single(planner, node.input(1)) &&
         is_single(planner, node.input(2)) &&
         op.precision.value_or(ElementType::Float32) == ElementType::Float32;
}

void quantize_all(const KernelCall& call, float scale, simd::ByteQuantization levels) {
  parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::quantize(input_floats(call, 0) + begin, end - begin, scale, levels,
                   call.output(0).mutable_bytes().data() + begin);
  });
}

void quantize(const KernelCall& call) {
  quantize_all(call, *input_floats(call, 1), quantization_of(call.output(0).type(), call.optional_input(2)));
}

void dequantize(const KernelCall& call) {
  const Tensor& x = call.input(0);
  const simd::ByteQuantization levels = quantization_of(x.type(), call.optional_input(2));
  parallel_for(x.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::dequantize(x.bytes().data() + begin, end - begin, *input_floats(call, 1), levels,
                     output_floats(call) + begin);
  });
}

/// Minimum or maximum of `x`, including 0.
float extreme_of(simd::Reduction reduction, const Tensor& x) {
  constexpr int64_t kMostParts = 64;
  const int64_t parts = std::clamp<int64_t>(x.size() / kElementsPerTask, 1, kMostParts);
  std::array<float, kMostParts + 1> extremes{};
  const auto reduce = [&](const float* from, int64_t count, float* to) {
    simd::reduce_along_rows(reduction, {from, 0}, 1, count, 1, to);
  };
  parallel_for(parts, 1, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      const int64_t first = x.size() * part / parts;
      reduce(x.data<float>().data() + first, x.size() * (part + 1) / parts - first, &extremes[part]);
    }
  });
  float extreme = 0;
  reduce(extremes.data(), parts + 1, &extreme);
  return extreme;
}

void quantize_dynamically(const KernelCall& call) {
  const float low = extreme_of(simd::Reduction::Min, call.input(0)),
              high = extreme_of(simd::Reduction::Max, call.input(0));
  const float scale = *output_floats(call, 1) = high == low ? 1 : (high - low) / 255;
  const float negated = -low;
  simd::quantize(&negated, 1, scale, {false, 0}, call.output(2).mutable_bytes().data());
  quantize_all(call, scale, quantization_of(ElementType::UInt8, &call.output(2)));
}

void claim_with(Planner& planner, const Node& node, std::string_view name,
                void (*kernel)(const KernelCall&)) {
  Claim claim = claim_as_it_is(node, simd::kernel_name(name));
  claim.run = kernel;
  planner.add(std::move(claim));
}

std::optional<int> constant_zero_point(const Planner& planner, const Node& node) {
  const std::optional<Ints> given = planner.integers(node.input(2));
  return given ? std::optional(given->empty() ? 0 : static_cast<int>(given->front())) : std::nullopt;
}

const Constant* constant_input(const Graph& graph, const Node& node, int index) {
  return node.input(index) == kAbsent ? nullptr : graph.values[node.input(index)].constant.get();
}

// Its result times the reciprocal of its scale must round to the level again.
bool gives_recoverable_levels(const Graph& graph, const Node& dequantize) {
  const Constant *scale = constant_input(graph, dequantize, 1),
                 *zero_point = constant_input(graph, dequantize, 2);
  if (scale == nullptr || scale->type() != ElementType::Float32 || scale->size() != 1) return false;
  const double size = std::abs(scalar_of<double>(scale->tensor()));
  return size > 1e-18 && size < 1e18 && zero_point != nullptr && ops::kBytes.contains(zero_point->type());
}

bool has_scales_by_column(const Graph& graph, const Node& dequantize, int column_axis) {
  const Constant *weights = constant_input(graph, dequantize, 0),
                 *scales = constant_input(graph, dequantize, 1);
  const auto& op = dequantize.op->as<ops::LinearQuantization>();
  const auto rank = std::ssize(weights->shape());
  return scales != nullptr && scales->type() == ElementType::Float32 &&
         all_finite(scales->tensor().data<float>()) && op.block_size == 0 &&
         (scales->size() == 1 || op.axis == column_axis || op.axis + rank == column_axis) &&
         (dequantize.input(2) == kAbsent || constant_input(graph, dequantize, 2) != nullptr);
}

}  // namespace

bool is_bytes(const Planner& planner, ValueId value) {
  return value != kAbsent && ops::kBytes.contains(planner.graph()[value].type.element) &&
         planner.has_usable_size(value);
}

bool is_single(const Planner& planner, ValueId value) {
  return value == kAbsent || element_count(planner.shape(value)) == 1;
}

simd::ByteQuantization quantization_of(ElementType type, const Tensor* zero_point) {
  return {type == ElementType::Int8,
          zero_point != nullptr ? static_cast<int>(scalar_of<int64_t>(*zero_point)) : 0};
}

std::optional<Stage> match_fake_quantization(const Planner& planner, const Node& quantize) {
  if (!planner.is_free(&quantize) || !quantize.is("QuantizeLinear") ||
      !planner.is_float(quantize.inputs[0]) || !is_bytes(planner, quantize.outputs[0]))
    return std::nullopt;
  const Node* dequantize = planner.free_only_reader(quantize.outputs[0], "DequantizeLinear");
  if (dequantize == nullptr || !planner.is_float(dequantize->outputs[0]) ||
      !has_one_scale(planner, quantize) || !has_one_scale(planner, *dequantize))
    return std::nullopt;
  const std::optional<float> scale = planner.scalar(quantize.inputs[1]);
  const std::optional<int> zero_point = constant_zero_point(planner, quantize);
  if (!scale || !std::isnormal(*scale) || scale != planner.scalar(dequantize->inputs[1]) || !zero_point ||
      zero_point != constant_zero_point(planner, *dequantize))
    return std::nullopt;
  const simd::ByteQuantization levels =
      quantization_of(planner.graph()[quantize.outputs[0]].type.element, nullptr);
  const ElementOp op = levels.is_signed ? ElementOp::FakeQuantizeSigned : ElementOp::FakeQuantizeUnsigned;
  const PostOp rounding{{op, *scale, static_cast<float>(levels.lowest() - *zero_point)}};
  return Stage{{rounding}, {&quantize, dequantize}, dequantize->outputs[0]};
}

bool multiplies_levels(const Graph& graph, const Node& product, const Node* data, const Node* weights) {
  // Smaller weights are folded along with the arithmetic on shapes.
  constexpr int64_t kFewestWeights = 4097, kFewestChannels = 16;
  if (data == nullptr || weights == nullptr || !data->is("DequantizeLinear") ||
      !weights->is("DequantizeLinear"))
    return false;
  const Constant* levels = constant_input(graph, *weights, 0);
  if (levels == nullptr || !ops::kBytes.contains(levels->type()) || levels->size() < kFewestWeights)
    return false;
  const Shape& shape = levels->shape();
  const bool is_conv = product.is("Conv") && product.op->as<ops::Conv>().group == 1 &&
                       (shape.size() == 3 || shape.size() == 4) && shape[1] >= kFewestChannels;
  const bool is_matmul = product.is("MatMul") && shape.size() == 2;
  if (!is_conv && !is_matmul) return false;
  const int column_axis = is_conv ? 0 : 1;
  return levels->size() / shape[column_axis] <= kMostTerms && gives_recoverable_levels(graph, *data) &&
         has_scales_by_column(graph, *weights, column_axis);
}

std::set<ValueId> quantized_weights(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.is("DequantizeLinear"); }))
    return {};
  std::vector<const Node*> producers(graph.values.size());
  std::vector<int> uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (node.output(0) != kAbsent) producers[node.output(0)] = &node;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) ++uses[input];
    }
  }
  std::set<ValueId> kept;
  for (const Node& node : graph.nodes) {
    const ValueId data = node.input(0), weights = node.input(1);
    if (data != kAbsent && weights != kAbsent && uses[weights] == 1 &&
        multiplies_levels(graph, node, producers[data], producers[weights]))
      kept.insert(weights);
  }
  return kept;
}

void claim_quantize(Planner& planner, const Node& node) {
  if (match_fake_quantization(planner, node)) return claim_elementwise(planner, node);
  if (!planner.is_float(node.inputs[0]) || !is_bytes(planner, node.outputs[0]) ||
      !has_one_scale(planner, node))
    return planner.refuse(node, "it is not from float32 to 8 bits with one scale");
  claim_with(planner, node, "quantize", quantize);
}

void claim_dequantize(Planner& planner, const Node& node) {
  if (!is_bytes(planner, node.inputs[0]) || !planner.is_float(node.outputs[0]) ||
      !has_one_scale(planner, node))
    return planner.refuse(node, "it is not from 8 bits to float32 with one scale");
  claim_with(planner, node, "dequantize", dequantize);
}

void claim_dynamic_quantize(Planner& planner, const Node& node) {
  if (!planner.is_float(node.inputs[0])) return planner.refuse(node, "a tensor is empty or too large");
  claim_with(planner, node, "dynamic_quantize", quantize_dynamically);
}

}  // namespace sardonyx::onednn
