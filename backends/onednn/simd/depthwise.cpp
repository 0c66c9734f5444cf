#include "backends/onednn/simd/depthwise.h"

#include "backends/onednn/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/simd/depthwise.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// With their weights and one input, this many sums fit in sixteen registers.
constexpr int kPixels = 7;

// Each input is loaded once and goes into every sum whose window covers it.
template <int Kernel, int Stride, bool AtEdge, class Lanes>
HWY_INLINE void convolve_pixels(const DepthwiseRow& row, int64_t first_pixel, int64_t channel, Lanes lanes) {
  const Finish& finish = row.finish;
  const int64_t left = first_pixel * Stride - row.pad_left;
  Vector sums[kPixels];
  for (Vector& sum : sums) sum = finish.bias != nullptr ? lanes.load(finish.bias + channel) : hn::Zero(kTag);

  for (int64_t y = 0; y < row.window_rows; ++y) {
    Vector weights[Kernel];
#pragma GCC unroll 7
    for (int x = 0; x < Kernel; ++x)
      weights[x] = lanes.load(row.weights + (y * Kernel + x) * row.channels + channel);
    const float* input = row.inputs[y] + channel;
    int64_t offset = left * row.channels;
#pragma GCC unroll 19
    for (int x = 0; x < (kPixels - 1) * Stride + Kernel; ++x, offset += row.channels) {
      if (AtEdge && static_cast<std::uint64_t>(left + x) >= static_cast<std::uint64_t>(row.input_width))
        continue;
      const Vector cell = lanes.load(input + offset);
#pragma GCC unroll 7
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int tap = x - pixel * Stride;
        if (tap >= 0 && tap < Kernel) sums[pixel] = hn::MulAdd(cell, weights[tap], sums[pixel]);
      }
    }
  }

#pragma GCC unroll 7
  for (int i = 0; i < kPixels; ++i) {
    const int64_t pixel = first_pixel + i;
    if (AtEdge && pixel >= row.output_width) break;
    if (finish.addend.data != nullptr)
      sums[i] = hn::Add(sums[i], lanes.load(finish.addend.row(pixel) + channel));
    lanes.store(clamp(sums[i], splat(finish.low), splat(finish.high)),
                row.output + pixel * row.channels + channel);
  }
}

template <int Kernel, int Stride>
HWY_NOINLINE void convolve_row(const DepthwiseRow row) {
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kPixels) {
    const int64_t left = pixel * Stride - row.pad_left;
    const bool inside = left >= 0 && left + (kPixels - 1) * Stride + Kernel <= row.input_width &&
                        pixel + kPixels <= row.output_width;
    for_each_vector(row.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
      if (inside && std::is_same_v<decltype(lanes), AllLanes>) {
        convolve_pixels<Kernel, Stride, false>(row, pixel, channel, lanes);
      } else {
        convolve_pixels<Kernel, Stride, true>(row, pixel, channel, lanes);
      }
    });
  }
}

void convolve(const DepthwiseRow& row) {
  const bool strided = row.stride == 2;
  switch (row.kernel_width) {
    case 3: return strided ? convolve_row<3, 2>(row) : convolve_row<3, 1>(row);
    case 5: return strided ? convolve_row<5, 2>(row) : convolve_row<5, 1>(row);
    default: return convolve_row<7, 1>(row);
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

bool has_depthwise_kernel(int64_t kernel_width, int64_t stride) {
  return ((kernel_width == 3 || kernel_width == 5) && stride <= 2) || (kernel_width == 7 && stride == 1);
}

void convolve_depthwise(const DepthwiseRow& row) {
  static const auto kernel = SARDONYX_DISPATCH(convolve);
  kernel(row);
}

}  // namespace sardonyx::onednn::simd
#endif
