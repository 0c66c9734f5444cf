#pragma once

#include "backends/onednn/kernels/conv/plane_window.h"
#include "backends/onednn/kernels/tensor/reduce.h"

namespace sardonyx::onednn {

/// The pixels of NHWC images under the window of one output. `row` counts the output rows of all images.
template <class T>
simd::RowGrid<T> pixels_under(const PlaneWindow& window, simd::Rows<const T> images, int64_t row,
                              int64_t column) {
  const auto& [y, x] = window;
  const auto [top, bottom] = y.taps_inside(row % y.output);
  const auto [left, right] = x.taps_inside(column);
  // A window that is all padding may lie too far away to point at.
  if (top >= bottom || left >= right) return {images.data, 0, 0, 0, 0};
  const int64_t input_row = row / y.output * y.input + y.start(row % y.output) + top * y.dilation;
  return {images.row(input_row * x.input + x.start(column) + left * x.dilation), bottom - top,
          y.dilation * x.input * images.stride, right - left, x.dilation * images.stride};
}

}  // namespace sardonyx::onednn
