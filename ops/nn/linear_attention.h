// The layers that carry a state of fixed size from token to token, instead of a KV cache. ONNX Runtime's
// operators of the same names are these, with a few more options.
#pragma once

#include <cstdint>
#include <optional>

namespace sardonyx {
class ShapeContext;
}

namespace sardonyx::ops {

class NodeParser;

/// Each head of values has a state. Where one operand has fewer heads than another, neighbours share them.
struct LinearAttention {
  static constexpr int kPastState = 3, kDecay = 4, kBeta = 5;
  static constexpr int kPresentState = 1, kTrajectory = 2;

  int64_t query_heads;
  /// If empty, as many as the keys are wide.
  std::optional<int64_t> key_heads;
  int64_t value_heads;
  std::optional<float> scale;
  /// Unless 0, the states have a leading axis for those after each of the last so many tokens.
  int64_t window = 0;
};

struct CausalConvWithState {
  /// Whether SiLU follows.
  bool silu;
  int64_t dilation;
  /// The positions are axis 1 of the input and the states, and all later axes count as channels.
  bool channels_last = false;
  /// As for LinearAttention.
  int64_t window = 0;
};

/// `update_rule` only says which of the inputs at these indices there are.
void check_update_rule(const NodeParser& node, int decay, int beta);
void infer_linear_attention(const LinearAttention& op, ShapeContext& node);

CausalConvWithState parse_causal_conv(NodeParser& node);
void infer_causal_conv(const CausalConvWithState& op, ShapeContext& node);

}  // namespace sardonyx::ops
