// The three transforms of Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity. Each works on
// all channels of one tile. A transformed tile has 36 rows of channels, one for each of its 6x6 positions.
#pragma once

#include "backends/onednn/kernels/gemm/microkernel.h"
#include "backends/onednn/kernels/quantized/quantize.h"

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

// The same in integers, where it is exact. The weights' transform is scaled by 24 to be whole, but its last
// row only by 6, which the output's transform makes up for. Both operands then fit in 16 bits. The sums wrap
// around, and are 576 times the result, which can be recovered while it is below `kIntegerWinogradLimit`.
inline constexpr int64_t kIntegerWinogradLimit = 1 << 25;
/// Of the input and of the output.
inline constexpr int kFewestIntegerWinogradChannels = 32;
/// For weights without their zero point.
inline constexpr int kLargestWinogradWeight = 227;

void transform_weights(Rows<const std::int16_t> taps, Rows<std::int16_t> transformed, int64_t channels);

/// Takes off the zero point.
void transform_input(const std::uint8_t* image, const TileOnImage& tile, const Quantization& by,
                     Rows<std::int16_t> transformed);

/// `sums` gets a row for each of the 4x4 outputs.
void transform_output(Rows<const std::int32_t> transformed, int64_t channels, Rows<std::int32_t> sums);

}  // namespace sardonyx::onednn::simd
