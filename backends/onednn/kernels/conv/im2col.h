#pragma once

#include "backends/onednn/kernels/conv/plane_window.h"
#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn {

/// Copies the pixels under each window of an NHWC image into a row, with zeros for the padding.
class Im2Col {
 public:
  /// A pixel must be whole words of four bytes.
  Im2Col(const PlaneWindow& window, int64_t pixel_bytes)
      : window_(window), words_(pixel_bytes / 4), patch_words_(window.y.kernel * window.x.kernel * words_) {}

  /// On all threads, unless called from one of them.
  void gather(const void* images, int64_t first_pixel, int64_t pixels, void* patches) const;

 private:
  void gather_row(const float* image, int64_t row, int64_t column, int64_t count,
                  simd::Rows<float> patches) const;

  PlaneWindow window_;
  int64_t words_;
  int64_t patch_words_;
};

}  // namespace sardonyx::onednn
