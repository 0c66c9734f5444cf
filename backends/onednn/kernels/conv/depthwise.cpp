#include "backends/onednn/kernels/conv/depthwise.h"

#include <algorithm>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/conv/depthwise.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// With their weights and one input, this many sums fit in sixteen registers.
constexpr int kPixels = 7;
template <int Kernel, int Stride>
constexpr int kSpan = (kPixels - 1) * Stride + Kernel;

// Each input is loaded once and goes into every sum whose window covers it. Bit i of `inside` says whether
// the i-th input from the left is in the image. It and `pixels` may be known when compiling.
template <int Kernel, int Stride, class Mask, class Count, class Lanes>
HWY_INLINE void convolve_pixels(const DepthwiseRow& row, int64_t first_pixel, Count pixels, Mask inside,
                                int64_t channel, Lanes lanes) {
  const TileEpilogue& epilogue = row.epilogue;
  const int64_t channels = row.channels;
  const Vector bias = epilogue.bias != nullptr ? lanes.load(epilogue.bias + channel) : hn::Zero(kTag);
  Vector sums[kPixels];
#pragma GCC unroll 7
  for (int i = 0; i < kPixels; ++i) sums[i] = bias;  // NOLINT(modernize-loop-convert): that would spill them

  const float* next_weight = row.weights + channel;
  for (int64_t y = 0; y < row.window_rows; ++y) {
    Vector weights[Kernel];
#pragma GCC unroll 7
    for (int x = 0; x < Kernel; ++x, next_weight += row.weight_stride) weights[x] = lanes.load(next_weight);
    const float* input = row.inputs[y] + (first_pixel * Stride - row.pad_left) * channels + channel;
#pragma GCC unroll 19
    for (int x = 0; x < kSpan<Kernel, Stride>; ++x, input += channels) {
      const Vector cell = (inside >> x & 1U) != 0 ? lanes.load(input) : hn::Zero(kTag);
#pragma GCC unroll 7
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int tap = x - pixel * Stride;
        if (tap >= 0 && tap < Kernel) sums[pixel] = hn::MulAdd(cell, weights[tap], sums[pixel]);
      }
    }
  }

  float* output = row.output + first_pixel * channels + channel;
#pragma GCC unroll 7
  for (int i = 0; i < kPixels; ++i, output += channels) {
    if (i < pixels) lanes.store(clamp(sums[i], splat(epilogue.low), splat(epilogue.high)), output);
  }
}

constexpr unsigned bits_between(int64_t begin, int64_t end) { return (1U << end) - (1U << begin); }

template <int Kernel, int Stride>
HWY_NOINLINE HWY_FLATTEN void convolve_row(const DepthwiseRow& shared) {
  const DepthwiseRow row = shared;  // A copy, which stores cannot be taken to change.
  constexpr int64_t kInputs = kSpan<Kernel, Stride>;
  constexpr int64_t kUsualPad = Kernel / 2;
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kPixels) {
    const int64_t left = pixel * Stride - row.pad_left;
    const unsigned inside = bits_between(std::clamp<int64_t>(-left, 0, kInputs),
                                         std::clamp<int64_t>(row.input_width - left, 0, kInputs));
    const int64_t pixels = row.output_width - pixel;
    int64_t channel = 0;
    // Testing each input costs as much as multiplying it, and in a small image all pixels are near an edge.
    const auto unroll_for = [&]<unsigned Inside>() HWY_ATTR {
      if (inside != Inside || pixels < kPixels) return;
      for (; channel + kLanes <= row.channels; channel += kLanes) {
        convolve_pixels<Kernel, Stride>(row, pixel, std::integral_constant<int, kPixels>(),
                                        std::integral_constant<unsigned, Inside>(), channel, AllLanes{});
      }
    };
    unroll_for.template operator()<bits_between(0, kInputs)>();
    unroll_for.template operator()<bits_between(kUsualPad, kInputs)>();
    if constexpr (Stride == 1 && Kernel < 7) {
      unroll_for.template operator()<bits_between(0, kInputs - kUsualPad)>();
      unroll_for.template operator()<bits_between(kUsualPad, kInputs - kUsualPad)>();
    }
    for_each_vector(row.channels - channel, [&](int64_t offset, auto lanes) HWY_ATTR {
      convolve_pixels<Kernel, Stride>(row, pixel, pixels, inside, channel + offset, lanes);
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
