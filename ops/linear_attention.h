// The layers that carry a state of fixed size from token to token, instead of a KV cache.
#pragma once

#include <cstdint>
#include <optional>

namespace sardonyx::ops {

struct LinearAttention {
  static constexpr int kPastState = 3, kDecay = 4, kBeta = 5;

  int64_t query_heads;
  int64_t key_heads;
  std::optional<float> scale;
};

struct CausalConvWithState {
  /// Whether SiLU follows.
  bool silu;
};

}  // namespace sardonyx::ops
