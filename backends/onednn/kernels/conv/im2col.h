#pragma once

#include "backends/onednn/kernels/conv/plane_window.h"
#include "backends/onednn/kernels/target.h"
#include "core/function_ref.h"

namespace sardonyx::onednn {

/// Copies the pixels under each window of an NHWC image into a row.
template <class From, class To = From>
struct Im2Col {
  PlaneWindow window;
  /// The pixels of all images. Only the first `channels` of each are taken.
  simd::Rows<const From> images;
  int64_t channels;
  To padding;
  /// Takes rows and columns.
  FunctionRef<void(simd::Rows<const From>, simd::Rows<To>, int64_t, int64_t)> copy;

  void gather(int64_t first_pixel, int64_t pixels, simd::Rows<To> patches) const {
    const auto& [y, x] = window;
    for (int64_t done = 0; done < pixels;) {
      const int64_t row = (first_pixel + done) / x.output, column = (first_pixel + done) % x.output;
      const int64_t count = std::min(x.output - column, pixels - done);
      gather_row(images.from(row / y.output * y.input * x.input), row % y.output, column, count,
                 patches.from(done));
      done += count;
    }
  }

 private:
  // Neighbouring windows that are cut off alike are copied together.
  void gather_row(simd::Rows<const From> image, int64_t row, int64_t column, int64_t count,
                  simd::Rows<To> patches) const {
    const auto& [y, x] = window;
    const auto [top, bottom] = y.taps_inside(row);
    const int64_t last_whole = x.input + x.pad - (x.kernel - 1) * x.dilation - 1;
    for (int64_t done = 0; done < count;) {
      const auto [left, right] = x.taps_inside(column + done);
      const bool is_whole = right - left == x.kernel;
      const int64_t alike = is_whole ? std::min(last_whole / x.stride + 1 - column, count) - done : 1;
      for (int64_t i = 0; i < alike && (!is_whole || bottom - top != y.kernel); ++i)
        std::fill_n(patches.row(done + i), y.kernel * x.kernel * channels, padding);
      const int64_t taps_at_once = x.dilation == 1 && channels == image.stride ? right - left : 1;
      for (int64_t tap_y = top; tap_y < bottom; ++tap_y) {
        for (int64_t tap_x = left; tap_x < right; tap_x += taps_at_once) {
          const int64_t cell =
              (y.start(row) + tap_y * y.dilation) * x.input + x.start(column + done) + tap_x * x.dilation;
          copy({image.row(cell), x.stride * image.stride},
               patches.from(done, (tap_y * x.kernel + tap_x) * channels), alike, taps_at_once * channels);
        }
      }
      done += alike;
    }
  }
};

}  // namespace sardonyx::onednn
