#include "backends/onednn/kernels/conv/im2col.h"

#include <algorithm>

#include "backends/onednn/kernels/tensor/movement.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

void Im2Col::gather(const void* from, int64_t first_pixel, int64_t pixels, void* to) const {
  // The copies keep the bits of any word.
  const auto* images = static_cast<const float*>(from);
  auto* patches = static_cast<float*>(to);
  parallel_for(pixels, grain_for(patch_words_), [&](int64_t begin, int64_t end) {
    const auto& [y, x] = window_;
    for (int64_t done = begin; done < end;) {
      const int64_t row = (first_pixel + done) / x.output;
      const int64_t column = (first_pixel + done) % x.output;
      const int64_t count = std::min(x.output - column, end - done);
      const float* image = images + row / y.output * y.input * x.input * words_;
      gather_row(image, row % y.output, column, count, {patches + done * patch_words_, patch_words_});
      done += count;
    }
  });
}

// Neighbouring windows that are cut off alike are copied together.
void Im2Col::gather_row(const float* image, int64_t row, int64_t column, int64_t count,
                        simd::Rows<float> patches) const {
  const auto& [y, x] = window_;
  const auto [top, bottom] = y.taps_inside(row);
  const int64_t last_whole = x.input + x.pad - (x.kernel - 1) * x.dilation - 1;
  for (int64_t done = 0; done < count;) {
    const auto [left, right] = x.taps_inside(column + done);
    const bool is_whole = right - left == x.kernel;
    const int64_t alike = is_whole ? std::min(last_whole / x.stride + 1 - column, count) - done : 1;
    if (!is_whole || bottom - top != y.kernel) std::fill_n(patches.row(done), alike * patch_words_, 0.F);

    const int64_t taps_at_once = x.dilation == 1 ? right - left : 1;
    for (int64_t tap_y = top; tap_y < bottom; ++tap_y) {
      for (int64_t tap_x = left; tap_x < right; tap_x += taps_at_once) {
        const int64_t cell =
            (y.start(row) + tap_y * y.dilation) * x.input + x.start(column + done) + tap_x * x.dilation;
        simd::copy_rows({image + cell * words_, x.stride * words_},
                        patches.from(done, (tap_y * x.kernel + tap_x) * words_), alike,
                        taps_at_once * words_);
      }
    }
    done += alike;
  }
}

}  // namespace sardonyx::onednn
