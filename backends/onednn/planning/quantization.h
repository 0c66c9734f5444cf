// QuantizeLinear and DequantizeLinear as parts of other kernels.
#pragma once

#include <optional>

#include "backends/onednn/kernels/quantized/quantize.h"
#include "backends/onednn/planning/post_op_chain.h"

namespace sardonyx::onednn {

/// Whether the node is such a one between float32 and 8 bits, with one scale and zero point.
bool has_one_scale(const Planner& planner, const Node& node);

/// Of bytes of `type`. Both tensors have one element, or are null.
simd::Quantization quantization_of(ElementType type, const Tensor* scale, const Tensor* zero_point);

/// Of a free node of that operator, with one constant scale and zero point. The node may be null.
std::optional<simd::Quantization> match_quantization(const Planner& planner, const Node* node,
                                                     std::string_view op);

/// A QuantizeLinear with the DequantizeLinear that undoes it, as one post-op that only rounds.
std::optional<Stage> match_fake_quantization(const Planner& planner, const Node& quantize);

}  // namespace sardonyx::onednn
