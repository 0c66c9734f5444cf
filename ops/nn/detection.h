#pragma once

#include <cstdint>

namespace sardonyx::ops {

/// Cuts each region into `height` by `width` bins, after multiplying its corners by `spatial_scale`.
struct RoiBins {
  std::int64_t height;
  std::int64_t width;
  float spatial_scale;
};

struct RoiAlign {
  RoiBins bins;
  /// Samples along each side of a bin. 0 is one for each input element that the bin spans.
  std::int64_t sampling_ratio;
  bool takes_maximum;
  /// Whether whole coordinates are the corners of elements, not their centres.
  bool half_pixel;
};

struct NonMaxSuppression {
  /// Boxes are (x, y, width, height) about their centre, not two opposite corners.
  bool centred_boxes;
};

}  // namespace sardonyx::ops
