#pragma once

#include <array>
#include <cstdint>

#include "sardonyx/element_type.h"

namespace sardonyx::ops {

/// The inputs are the signal, dft_length and axis.
struct Dft {
  static constexpr int kDefaultAxis = -2;

  bool inverse;
  /// The spectrum is that of a real signal, and only its first half is stored.
  bool onesided;

  /// Counted from the front. Throws unless a signal of that rank can be transformed along `given`.
  static int axis_for(std::int64_t given, int rank);
};

struct Stft {
  bool onesided;
};

/// `a[0] - a[1] cos(t) + a[2] cos(2t)`, over one period.
struct CosineWindow {
  ElementType type;
  bool periodic;
  std::array<double, 3> a;
};

struct MelWeightMatrix {
  ElementType type;
};

}  // namespace sardonyx::ops
