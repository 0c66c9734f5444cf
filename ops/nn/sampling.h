#pragma once

#include "ops/nn/resize.h"

namespace sardonyx::ops {

struct GridSample {
  enum class Padding { Zeros, Border, Reflection };

  Interpolation mode;
  Padding padding;
  /// Whether -1 and 1 are the centres of the outermost elements, not their outer edges.
  bool align_corners;
};

struct AffineGrid {
  bool align_corners;
};

}  // namespace sardonyx::ops
