// Linear attention and its causal convolution on packed batches.
#pragma once

#include <string_view>

#include "ops/nn/linear_attention.h"

namespace sardonyx::ops {

/// LinearAttention with the activations of its gates. The heads have an axis of their own, unless the first
/// input packs queries, keys and values. The states are transposed: [batch, heads, value size, key size].
struct GatedDeltaNet {
  static constexpr std::string_view kName = "com.microsoft.GatedDeltaNet";
  static constexpr int kCumulativeLengths = 3, kDecay = 4, kBeta = 5, kPastState = 6, kLogRate = 7,
                       kDecayBias = 8, kCaptureCount = 9, kCaptureActive = 10;
  static constexpr int kPresentState = 1, kStateUpdate = 2;

  enum class DecayActivation { None, Softplus, Sigmoid };

  DecayActivation decay_activation;
  /// What the sigmoid of the decay is scaled by.
  float lowest_decay;
  bool sigmoid_beta;
  /// Whether each head of queries and keys is scaled to unit length.
  bool normalizes;
  std::optional<float> scale;
  int64_t capture_capacity;
};

/// The input is [tokens, channels], and the states are [batch, channels, positions].
struct VarlenCausalConv {
  static constexpr std::string_view kName = "com.microsoft.VarlenCausalConvWithState";
  static constexpr int kCumulativeLengths = 2, kBias = 3, kPastState = 4, kCaptureCount = 5;
  static constexpr int kPresentState = 1, kStateUpdate = 2;

  CausalConvWithState conv;
  int64_t capture_capacity;
};

}  // namespace sardonyx::ops
