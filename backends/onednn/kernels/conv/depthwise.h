#pragma once

#include "backends/onednn/kernels/gemm/microkernel.h"

namespace sardonyx::onednn::simd {

/// One output row of a depthwise convolution, channels last.
struct DepthwiseRow {
  /// The input rows that the window covers, leaving out those in the padding, and their weights, which are
  /// [window rows, kernel width, channels].
  const float* const* inputs;
  const float* weights;
  int64_t window_rows;

  int64_t input_width;
  int64_t channels;
  int64_t kernel_width;
  int64_t stride;
  int64_t pad_left;

  float* output;
  int64_t output_width;
  /// Without a residual.
  TileEpilogue epilogue;
  /// From tap to tap, if the weights have more channels than the rows.
  int64_t weight_stride = channels;
};

inline constexpr int64_t kMaxDepthwiseHeight = 7;

bool has_depthwise_kernel(int64_t kernel_width, int64_t stride);
void convolve_depthwise(const DepthwiseRow& row);

}  // namespace sardonyx::onednn::simd
