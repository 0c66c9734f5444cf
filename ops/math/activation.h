#pragma once

namespace sardonyx::ops {

/// Of LeakyRelu, Elu, Celu, Swish and ThresholdedRelu, which use `alpha` alone, and of HardSigmoid, Selu and
/// Shrink.
struct Activation {
  /// Shrink calls it `lambd`.
  float alpha = 0;
  /// Selu calls it `gamma`, and Shrink `bias`.
  float beta = 0;
};

struct Gelu {
  bool tanh_approximation = false;
};

}  // namespace sardonyx::ops
