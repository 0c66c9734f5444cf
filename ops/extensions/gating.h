// The gates and norms around linear attention, and the mixing of hyper-connections: a residual stream of
// several branches, as [..., branches, size], or as [..., branches * size] if the number of branches is an
// attribute.
#pragma once

#include <cstdint>
#include <optional>

namespace sardonyx::ops {

/// Normalises each stretch that is as long as the scale.
struct GatedRMSNorm {
  float epsilon;
  /// Otherwise the gate's activation is the sigmoid.
  bool silu;
};

struct ScaledSiLU {
  /// Unless the scale is an input.
  float alpha;
};

struct EngramGate {
  static constexpr int kKey = 0, kQuery = 1, kValue = 2, kKeyScale = 3, kQueryScale = 4, kOutputScale = 5;

  float epsilon;
};

struct BranchwiseRMSNorm {
  std::optional<int64_t> branches;
  float epsilon;
};

struct HyperConnectionPreMix {
  std::optional<int64_t> branches;
  float scale;
};

struct HyperConnectionPostMix {
  static constexpr int kBlockOutput = 1, kGates = 2, kStreamMix = 3;

  std::optional<int64_t> branches;
};

}  // namespace sardonyx::ops
