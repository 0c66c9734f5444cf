#include "backends/onednn/planning/quantization.h"

#include <cmath>

#include "core/convert.h"
#include "ops/math/quantization.h"

namespace sardonyx::onednn {
namespace {

ValueId bytes_of(const Node& node) { return node.is("QuantizeLinear") ? node.outputs[0] : node.inputs[0]; }
ValueId floats_of(const Node& node) { return node.is("QuantizeLinear") ? node.inputs[0] : node.outputs[0]; }

}  // namespace

bool has_one_scale(const Planner& planner, const Node& node) {
  const auto is_single = [&](ValueId value) {
    return value == kAbsent || element_count(planner.shape(value)) == 1;
  };
  return planner.is_bytes(bytes_of(node)) && planner.is_float(floats_of(node)) &&
         planner.is_float(node.input(1)) && is_single(node.input(1)) && is_single(node.input(2)) &&
         node.op->as<ops::LinearQuantization>().precision.value_or(ElementType::Float32) ==
             ElementType::Float32;
}

simd::Quantization quantization_of(ElementType type, const Tensor* scale, const Tensor* zero_point) {
  const std::uint8_t flip = type == ElementType::Int8 ? 0x80 : 0;
  return {scale != nullptr ? static_cast<float>(scalar_of<double>(*scale)) : 1,
          zero_point != nullptr ? std::to_integer<int>(zero_point->bytes().front()) ^ flip : flip, flip};
}

std::optional<simd::Quantization> match_quantization(const Planner& planner, const Node* node,
                                                     std::string_view op) {
  if (!planner.is_free(node) || !node->is(op) || !has_one_scale(planner, *node)) return std::nullopt;
  const SizedGraph& graph = planner.graph();
  const ValueId scale = node->input(1), zero_point = node->input(2);
  if (!graph[scale].constant || (zero_point != kAbsent && !graph[zero_point].constant)) return std::nullopt;
  return quantization_of(graph[bytes_of(*node)].type.element, &graph[scale].constant->tensor(),
                         zero_point != kAbsent ? &graph[zero_point].constant->tensor() : nullptr);
}

std::optional<Stage> match_fake_quantization(const Planner& planner, const Node& quantize) {
  const std::optional there = match_quantization(planner, &quantize, "QuantizeLinear");
  // A chain that started earlier may read the bytes in place of the DequantizeLinear's result.
  if (!there || !std::isnormal(there->scale) || planner.is_read(quantize.outputs[0])) return std::nullopt;
  const Node* dequantize = planner.graph().only_reader(quantize.outputs[0]);
  const std::optional back = match_quantization(planner, dequantize, "DequantizeLinear");
  if (!back || back->scale != there->scale || back->zero_point != there->zero_point) return std::nullopt;
  const ElementOp op = there->flip != 0 ? ElementOp::FakeQuantizeSigned : ElementOp::FakeQuantizeUnsigned;
  const PostOp rounding{{op, there->scale, static_cast<float>(-there->zero_point)}};
  return Stage{{rounding}, {&quantize, dequantize}, dequantize->outputs[0]};
}

}  // namespace sardonyx::onednn
