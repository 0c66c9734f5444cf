#include "backends/onednn/planning/quantization.h"

#include <cmath>

#include "core/convert.h"
#include "ops/math/elementwise.h"
#include "ops/math/quantization.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::onednn {
namespace {

std::optional<int> constant_zero_point(const Planner& planner, const Node& node) {
  const std::optional<Ints> given = planner.integers(node.input(2));
  return given ? std::optional(given->empty() ? 0 : static_cast<int>(given->front())) : std::nullopt;
}

}  // namespace

bool has_one_scale(const Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::LinearQuantization>();
  return planner.is_float(node.input(1)) && is_single(planner, node.input(1)) &&
         is_single(planner, node.input(2)) &&
         op.precision.value_or(ElementType::Float32) == ElementType::Float32;
}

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
  const simd::ByteQuantization quantization =
      quantization_of(planner.graph()[quantize.outputs[0]].type.element, nullptr);
  const ElementOp op =
      quantization.is_signed ? ElementOp::FakeQuantizeSigned : ElementOp::FakeQuantizeUnsigned;
  const PostOp rounding{{op, *scale, static_cast<float>(quantization.lowest() - *zero_point)}};
  return Stage{{rounding}, {&quantize, dequantize}, dequantize->outputs[0]};
}

}  // namespace sardonyx::onednn
