#pragma once

#include <cstdint>

namespace sardonyx::ops {

/// Windows of `size` along `axis`, `step` apart. Their elements go along a new last axis.
struct UnfoldTensor {
  std::int64_t axis;
  std::int64_t size;
  std::int64_t step;
};

struct CropAndResize {
  /// Otherwise bilinear.
  bool nearest;
  /// Of the points that are outside the image.
  float extrapolation_value;
};

}  // namespace sardonyx::ops
