// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear between float32 and bytes. With one scale for
// the whole tensor they keep the layout that their input has.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/attention/rows.h"
#include "backends/onednn/planning/quantization.h"
#include "core/threads/parallel.h"
#include "ops/math/quantization.h"

namespace sardonyx::onednn {
namespace {

using std::uint8_t;

void quantize_all(const KernelCall& call, const simd::Quantization& by) {
  parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::quantize({input_floats(call, 0) + begin, 0}, 1, end - begin, by,
                   {output_as<uint8_t>(call) + begin, 0});
  });
}

void quantize(const KernelCall& call) {
  quantize_all(call, quantization_of(call.output(0).type(), &call.input(1), call.optional_input(2)));
}

void dequantize(const KernelCall& call) {
  const simd::Quantization by = quantization_of(call.input(0).type(), &call.input(1), call.optional_input(2));
  parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::dequantize({input_as<uint8_t>(call, 0) + begin, 0}, 1, end - begin, by,
                     {output_floats(call) + begin, 0});
  });
}

/// A plane is the elements that lie together and share a scale.
void convert_planes(const KernelCall& call, AxisSplit split, bool quantizes) {
  const ElementType type = (quantizes ? call.output(0) : call.input(0)).type();
  const uint8_t flip = quantization_of(type, nullptr, nullptr).flip;
  parallel_for(split.outer * split.length, grain_for(split.inner), [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t index = plane % split.length, first = plane * split.inner;
      const simd::Quantization by{input_floats(call, 1)[index],
                                  (call.has_input(2) ? input_as<uint8_t>(call, 2)[index] : 0) ^ flip, flip};
      if (quantizes) {
        simd::quantize({input_floats(call, 0) + first, 0}, 1, split.inner, by,
                       {output_as<uint8_t>(call) + first, 0});
      } else {
        simd::dequantize({input_as<uint8_t>(call, 0) + first, 0}, 1, split.inner, by,
                         {output_floats(call) + first, 0});
      }
    }
  });
}

bool try_along_axis(Planner& planner, const Node& node) {
  constexpr int64_t kSmallestPlane = 16;
  const auto& op = node.op->as<ops::LinearQuantization>();
  const bool quantizes = node.is("QuantizeLinear");
  if (!planner.is_bytes(quantizes ? node.outputs[0] : node.inputs[0]) ||
      !planner.is_float(quantizes ? node.inputs[0] : node.outputs[0]) || !planner.is_float(node.inputs[1]) ||
      op.block_size != 0 || op.precision.value_or(ElementType::Float32) != ElementType::Float32)
    return false;
  const Shape& shape = planner.shape(node.inputs[0]);
  const int64_t count = element_count(planner.shape(node.inputs[1]));
  if (count == 1 || (node.input(2) != kAbsent && element_count(planner.shape(node.input(2))) != count))
    return false;
  const AxisSplit split = split_at_axis(shape, normalize_axis(op.axis, std::ssize(shape)));
  if (split.inner < kSmallestPlane || split.length != count) return false;
  Claim claim = claim_as_it_is(node, simd::kernel_name(quantizes ? "quantize" : "dequantize"));
  claim.run = [=](const KernelCall& call) { convert_planes(call, split, quantizes); };
  planner.add(std::move(claim));
  return true;
}

// The quotient is rounded to the scale's type. A float32 has enough bits that doing so twice changes nothing.
void quantize_halves(const KernelCall& call) {
  constexpr int64_t kBlock = 1024;
  const ElementType type = call.input(0).type();
  simd::Quantization by = quantization_of(call.output(0).type(), &call.input(1), call.optional_input(2));
  const float scale = std::exchange(by.scale, 1);
  parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    std::array<float, kBlock> floats;
    std::array<std::uint16_t, kBlock> quotients;
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = std::min(kBlock, end - first);
      simd::read_floats(type, input_as<std::byte>(call, 0) + 2 * first, count, floats.data());
      simd::apply({simd::ElementOp::Div}, {floats.data(), 0}, 1, count, {{&scale, 0}, true});
      simd::write_floats(floats.data(), count, type, reinterpret_cast<std::byte*>(quotients.data()));
      simd::read_floats(type, reinterpret_cast<const std::byte*>(quotients.data()), count, floats.data());
      simd::quantize({floats.data(), 0}, 1, count, by, {output_as<uint8_t>(call) + first, 0});
    }
  });
}

bool is_of_float16(const Planner& planner, const Node& quantize) {
  const auto is_float16 = [&](ValueId value) {
    return planner.graph()[value].type.element == ElementType::Float16;
  };
  return is_float16(quantize.inputs[0]) && is_float16(quantize.inputs[1]) &&
         planner.is_bytes(quantize.outputs[0]) && element_count(planner.shape(quantize.inputs[1])) == 1 &&
         !quantize.op->as<ops::LinearQuantization>().precision;
}

void dequantize_sums(const KernelCall& call) {
  parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    simd::dequantize(input_as<std::int32_t>(call, 0) + begin, end - begin, *input_floats(call, 1),
                     output_floats(call) + begin);
  });
}

bool is_of_sums(const Planner& planner, const Node& dequantize) {
  return planner.graph()[dequantize.inputs[0]].type.element == ElementType::Int32 &&
         planner.is_float(dequantize.outputs[0]) && planner.is_float(dequantize.inputs[1]) &&
         element_count(planner.shape(dequantize.inputs[1])) == 1 && dequantize.input(2) == kAbsent;
}

std::pair<float, float> range_of(std::span<const float> x) {
  constexpr int64_t kMostParts = 64;
  const int64_t size = std::ssize(x),
                parts = std::clamp<int64_t>(size / kElementsPerTask, 1,
                                            std::min<int64_t>(worker_count(), kMostParts));
  std::array<float, 2 * kMostParts> ends;
  parallel_for(parts, 1, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      const int64_t first = size * part / parts;
      std::tie(ends[2 * part], ends[2 * part + 1]) =
          simd::find_range(&x[first], size * (part + 1) / parts - first);
    }
  });
  return simd::find_range(ends.data(), 2 * parts);
}

void quantize_dynamically(const KernelCall& call) {
  const auto [low, high] = range_of(call.input(0).data<float>());
  const float scale = *output_floats(call, 1) = high == low ? 1 : (high - low) / 255;
  const float negated = -low;
  auto* zero_point = output_as<uint8_t>(call, 2);
  simd::quantize({&negated, 0}, 1, 1, {scale}, {zero_point, 0});
  quantize_all(call, {scale, *zero_point});
}

void claim_with(Planner& planner, const Node& node, std::string_view name,
                void (*kernel)(const KernelCall&)) {
  Claim claim = claim_as_it_is(node, simd::kernel_name(name));
  claim.inputs[0].layout = claim.outputs[0].layout = planner.layout_of(node.inputs[0]);
  claim.run = kernel;
  planner.add(std::move(claim));
}

}  // namespace

void claim_quantize(Planner& planner, const Node& node) {
  if (match_fake_quantization(planner, node)) return claim_elementwise(planner, node);
  if (has_one_scale(planner, node)) return claim_with(planner, node, "quantize", quantize);
  if (is_of_float16(planner, node)) return claim_with(planner, node, "quantize", quantize_halves);
  if (!try_along_axis(planner, node))
    planner.refuse(node, "it is not from float32 to 8 bits, with one scale for many neighbours");
}

void claim_dequantize(Planner& planner, const Node& node) {
  if (has_one_scale(planner, node)) return claim_with(planner, node, "dequantize", dequantize);
  if (is_of_sums(planner, node)) return claim_with(planner, node, "dequantize", dequantize_sums);
  if (!try_along_axis(planner, node))
    planner.refuse(node, "it is not from 8 bits to float32, with one scale for many neighbours");
}

void claim_dynamic_quantize(Planner& planner, const Node& node) {
  if (!planner.is_float(node.inputs[0])) return planner.refuse(node, "a tensor is empty or too large");
  claim_with(planner, node, "dynamic_quantize", quantize_dynamically);
}

}  // namespace sardonyx::onednn
