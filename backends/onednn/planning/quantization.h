// What the kernels for 8-bit tensors share.
#pragma once

#include <optional>

#include "backends/onednn/kernels/elementwise/quantize.h"
#include "backends/onednn/planning/post_op_chain.h"

namespace sardonyx::onednn {

/// An int8 or uint8 tensor of a usable size.
bool is_bytes(const Planner& planner, ValueId value);
/// Whether the value is absent or has one element.
bool is_single(const Planner& planner, ValueId value);
/// Of a QuantizeLinear or a DequantizeLinear in float32.
bool has_one_scale(const Planner& planner, const Node& node);
/// `zero_point` has one element, or is null.
simd::ByteQuantization quantization_of(ElementType type, const Tensor* zero_point);

/// A QuantizeLinear with the DequantizeLinear that undoes it, as one post-op that only rounds.
std::optional<Stage> match_fake_quantization(const Planner& planner, const Node& quantize);

}  // namespace sardonyx::onednn
