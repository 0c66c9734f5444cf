// What the kernels for 8-bit tensors share.
#pragma once

#include <optional>
#include <set>

#include "backends/onednn/kernels/elementwise/quantize.h"
#include "backends/onednn/planning/post_op_chain.h"

namespace sardonyx::onednn {

/// The longest sum of products of levels that cannot overflow 32 bits.
inline constexpr int64_t kMostTerms = 32'000;

/// An int8 or uint8 tensor of a usable size.
bool is_bytes(const Planner& planner, ValueId value);
/// Whether the value is absent or has one element.
bool is_single(const Planner& planner, ValueId value);
/// `zero_point` has one element, or is null.
simd::ByteQuantization quantization_of(ElementType type, const Tensor* zero_point);

/// A QuantizeLinear with the DequantizeLinear that undoes it, as one post-op that only rounds.
std::optional<Stage> match_fake_quantization(const Planner& planner, const Node& quantize);

/// For a Conv or a MatMul whose data and weights both come from a DequantizeLinear: whether it is better made
/// from their levels.
bool multiplies_levels(const Graph& graph, const Node& product, const Node* data, const Node* weights);
/// The dequantised weights of those nodes, which must not be folded to floats.
std::set<ValueId> quantized_weights(const Graph& graph);

}  // namespace sardonyx::onednn
