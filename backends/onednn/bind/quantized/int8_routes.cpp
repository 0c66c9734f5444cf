#include "backends/onednn/bind/quantized/int8_routes.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/planning/quantization.h"
#include "ops/math/quantized_product.h"

namespace sardonyx::onednn {
namespace {

using Op = ops::QuantizedProduct;

Convolution describe_product(const Planner& planner, const Node& node, const Op& op) {
  const ValueId weights = node.input(Op::kWeights);
  if (op.conv) return describe_convolution(planner, node, *op.conv, weights);
  const Shape& matrix = planner.shape(weights);
  const int64_t rows = element_count(planner.shape(node.inputs[0])) / matrix[0];
  return {.input = node.inputs[0],
          .weights = weights,
          .bias = kAbsent,
          .images = 1,
          .input_channels = matrix[0],
          .output_channels = matrix[1],
          .groups = 1,
          .window = ops::resolve_window({}, Shape{rows}, Shape{1}),
          .node = &node,
          .result = node.outputs[0]};
}

}  // namespace

Claim start_int8_claim(const Planner& planner, const Int8Layer& layer, std::string kernel) {
  Claim claim = claim_as_it_is(*layer.conv.node, std::move(kernel));
  claim.inputs[Op::kInput] = planner.place(layer.conv.input, layer.is_matmul ? Layout::RowMajor : kNhwc);
  claim.inputs[Op::kWeights] = {kAbsent};
  return claim;
}

simd::Quantization input_quantization(const KernelCall& call) {
  return quantization_of(call.input(Op::kInput).type(), nullptr, call.optional_input(Op::kInputZeroPoint));
}

std::vector<std::int32_t> signed_zero_points(const Ints& zero_points, ElementType type) {
  const int shift = type == ElementType::UInt8 ? 128 : 0;
  if (std::ranges::count(zero_points, shift) == std::ssize(zero_points)) return {};
  std::vector<std::int32_t> shifted;
  shifted.reserve(zero_points.size());
  for (const int64_t zero_point : zero_points)
    shifted.push_back(static_cast<std::int32_t>(zero_point - shift));
  return shifted;
}

std::string int8_gemm_name() {
  return simd::kernel_name("level_product", simd::has_amx() ? "amx" : simd::has_vnni() ? "vnni" : "");
}

void claim_quantized_product(Planner& planner, const Node& node) {
  const auto& op = node.op->as<Op>();
  const ValueId weights = node.input(Op::kWeights), zero_points = node.input(Op::kWeightZeroPoints);
  if (!planner.has_usable_size(node.input(Op::kInput)) || !planner.has_usable_size(weights) ||
      !planner.has_usable_size(node.output(0)))
    return planner.refuse(node, "a tensor is empty or too large");
  const Shape& shape = planner.shape(weights);
  if ((op.conv ? element_count(shape) / shape[0] : planner.shape(node.input(Op::kInput)).back()) >
      Op::kMostTerms)
    return planner.refuse(node, "its sums are too long");

  const std::optional<Ints> given = planner.integers(zero_points);
  const bool is_constant = planner.graph().is_weight(weights) && given;
  if (!op.conv && (!is_constant || shape.size() != 2)) return claim_int8_batches(planner, node);
  if (!is_constant) return planner.refuse(node, "its weights are not constant");

  Int8Layer layer{describe_product(planner, node, op), !op.conv, *given,
                  zero_points == kAbsent ? "" : fingerprint(*planner.graph()[zero_points].constant)};
  layer.weight_zero_points.resize(layer.conv.output_channels, given->empty() ? 0 : given->front());
  if (!try_int8_depthwise(planner, layer) && !try_int8_winograd(planner, layer))
    claim_int8_gemm(planner, layer);
}

}  // namespace sardonyx::onednn
