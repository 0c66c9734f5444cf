// The activations that are also a step of larger operators.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sardonyx::reference::scalar {

inline double sigmoid(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

inline double silu(double x) { return x * sigmoid(x); }

// (1 + tanh(u)) / 2 is sigmoid(2u).
inline double tanh_gelu(double x) {
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(2 * kRootOfTwoOverPi * (x + 0.044715 * x * x * x));
}

}  // namespace sardonyx::reference::scalar
