// The three transforms of Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity. Each works on
// all channels of one tile. A transformed tile has 36 rows of channels, one for each of its 6x6 positions.
#pragma once

#include "backends/onednn/kernels/gemm/microkernel.h"

namespace sardonyx::onednn::simd {

inline constexpr int kWinogradOutput = 4;
inline constexpr int kWinogradInput = 6;
inline constexpr int kWinogradPositions = kWinogradInput * kWinogradInput;

/// Where a tile lies on a channels-last image. It may reach over any edge.
struct TileOnImage {
  int64_t top;
  int64_t left;
  int64_t height;
  int64_t width;
  int64_t channels;
};

/// `taps` has a row for each of the 3x3 weights.
void transform_weights(Rows<const float> taps, Rows<float> transformed, int64_t channels);
void transform_input(const float* image, const TileOnImage& tile, Rows<float> transformed);
/// The rows of `epilogue` are the image's pixels.
void transform_output(Rows<const float> transformed, const TileOnImage& tile, const TileEpilogue& epilogue,
                      float* image);

}  // namespace sardonyx::onednn::simd
