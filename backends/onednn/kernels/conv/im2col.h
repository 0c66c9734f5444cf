#pragma once

#include "backends/onednn/planning/convolution.h"

namespace sardonyx::onednn {

/// Copies the pixels under each window of a channels-last image into a row, with zeros for the padding.
class Im2Col {
 public:
  Im2Col(const ops::Window& window, int64_t channels)
      : window_(window), channels_(channels), depth_(element_count(window.kernel) * channels) {}

  /// On all threads, unless called from one of them.
  void gather(const float* images, int64_t first_pixel, int64_t pixels, float* patches) const;

 private:
  void gather_row(const float* image, int64_t row, int64_t column, int64_t count,
                  simd::Rows<float> patches) const;

  PlaneWindow window_;
  int64_t channels_;
  int64_t depth_;
};

}  // namespace sardonyx::onednn
