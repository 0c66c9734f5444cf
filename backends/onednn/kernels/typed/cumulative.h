// Running sums and products, for float32, float64, int32 and int64. The totals are as wide as the reference
// backend's, since a long sum in float32 drifts.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

struct Accumulation {
  static constexpr int64_t kMostLines = 1024;

  bool multiplies;
  bool exclusive;
  int64_t steps;
  /// From one step to the next. It may be negative.
  int64_t stride;
  /// They are neighbours.
  int64_t lines;
};

template <class T>
void accumulate(const Accumulation& how, const T* from, T* to);

}  // namespace sardonyx::onednn::simd
