// Element-wise nodes as operations on one running value, which is the form in which they can be fused.
//
// Seen from `t`, Sub(c, t) is the post-op {SubFrom, c}, and BatchNormalization is {Sub, mean}, {Mul, scale /
// deviation}, {Add, bias}.
#pragma once

#include <optional>
#include <vector>

#include "backends/onednn/kernels/elementwise/elementwise.h"
#include "backends/onednn/kernels/quantized/quantize.h"
#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

using simd::ElementOp;

struct PostOp {
  simd::ElementStep step;
  /// The operand is a value of the graph, or else floats that we derived, or else the number `step.alpha`.
  ValueId operand = kAbsent;
  const float* derived = nullptr;
  /// Of the operand, aligned to the rank of `result_shape`. Both are empty without an operand.
  Shape shape;
  Shape result_shape;
  /// Of an operand of 8 bits. Without an operand, the post-op stores the result in 8 bits, and is the last.
  std::optional<simd::Quantization> quantization;

  bool reads_memory() const { return operand != kAbsent || derived != nullptr; }
};

/// A post-op with `operand`, whose axes start at `axis` of the result, or else end with its last.
PostOp post_op_with(const Planner& planner, ElementOp op, ValueId operand, const Shape& result,
                    std::optional<int64_t> axis = std::nullopt);

/// Whether the node's output is its first input, unchanged.
bool is_identity(const Planner& planner, const Node& node);

/// What `node` does to its input `running`. Empty unless it is element-wise, on float32, with a fast kernel.
std::optional<std::vector<PostOp>> post_ops_of(const Planner& planner, const Node& node, int running);

/// Whether the operand can be had in the order of a result that is in `layout`.
bool suits_layout(const Planner& planner, const PostOp& post_op, Layout layout);
/// The input to ask for.
PlacedValue place_operand(const PostOp& post_op, Layout layout);

}  // namespace sardonyx::onednn
