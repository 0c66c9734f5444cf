// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear with one scale for the whole tensor.
#include "backends/onednn/planning/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "ops/math/quantization.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::onednn {
namespace {

void quantize_all(const KernelCall& call, float scale, simd::ByteQuantization quantization) {
  parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::quantize(input_floats(call, 0) + begin, end - begin, scale, quantization,
                   call.output(0).mutable_bytes().data() + begin);
  });
}

void quantize(const KernelCall& call) {
  quantize_all(call, *input_floats(call, 1), quantization_of(call.output(0).type(), call.optional_input(2)));
}

void dequantize(const KernelCall& call) {
  const Tensor& x = call.input(0);
  const simd::ByteQuantization quantization = quantization_of(x.type(), call.optional_input(2));
  parallel_for(x.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::dequantize(x.bytes().data() + begin, end - begin, *input_floats(call, 1), quantization,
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

}  // namespace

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
