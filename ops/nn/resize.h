#pragma once

#include <optional>
#include <vector>

#include "graph/attribute.h"

namespace sardonyx::ops {

enum class Interpolation { Nearest, Linear, Cubic };

/// Resize and Upsample. The inputs are X, roi, scales and sizes; an empty one counts as absent.
struct Resize {
  enum class Transform {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    TfHalfPixelForNearest,
    TfCropAndResize,
  };
  /// Before opset 11 there was no choice: `Legacy` is Floor when enlarging and Ceil when shrinking.
  enum class Rounding { PreferFloor, PreferCeil, Floor, Ceil, Legacy };
  enum class Aspect { Stretch, NotLarger, NotSmaller };

  static constexpr int kRoi = 1, kScales = 2, kSizes = 3;

  Interpolation mode = Interpolation::Nearest;
  Transform transform = Transform::Asymmetric;
  Rounding rounding = Rounding::Legacy;
  Aspect aspect = Aspect::Stretch;
  std::optional<Ints> axes;
  bool antialias = false;
  bool exclude_outside = false;
  float cubic_coefficient = 0;
  float extrapolation_value = 0;

  /// The axes that roi, scales and sizes refer to, in their order.
  std::vector<int> axes_for(int rank) const;
};

}  // namespace sardonyx::ops
