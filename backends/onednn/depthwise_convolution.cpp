// Convolutions in which each channel has a kernel of its own.
#include <array>

#include "backends/onednn/convolution.h"
#include "backends/onednn/simd/depthwise.h"
#include "backends/onednn/simd/movement.h"
#include "core/parallel.h"

namespace sardonyx::onednn {
namespace {

constexpr int64_t kMaxKernelHeight = 7;

bool has_kernel(const Convolution& conv) {
  const auto [y, x] = PlaneWindow(conv.window);
  return conv.groups > 1 && conv.groups == conv.input_channels && conv.groups == conv.output_channels &&
         y.kernel <= kMaxKernelHeight && x.dilation == 1 && simd::has_depthwise_kernel(x.kernel, x.stride);
}

}  // namespace

bool try_depthwise(Planner& planner, const Convolution& conv) {
  if (!has_kernel(conv)) return false;
  const int64_t channels = conv.groups;
  const int64_t taps = conv.taps();
  const float* weights = planner.weights().packed(
      planner.graph()[conv.weights].constant, "depthwise", taps * channels,
      [&](const float* from, float* to) { simd::transpose({from, taps}, {to, channels}, channels, taps); });

  Claim claim{.kernel = simd::kernel_name("depthwise")};
  claim.run = [=, window = PlaneWindow(conv.window), images = conv.images,
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    const auto& [y, x] = window;
    const simd::Rows<const float> input{input_floats(call, 0), x.input * channels};
    const simd::Rows<float> pixels{output_floats(call), channels};
    const simd::Finish finish = epilogue.finish(call);
    parallel_for(images * y.output, grain_for(x.output * channels * taps / 4),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin; row < end; ++row) {
                     const auto [top, bottom] = y.taps_inside(row % y.output);
                     std::array<const float*, kMaxKernelHeight> inputs{};
                     for (int64_t tap = top; tap < bottom; ++tap) {
                       inputs[tap - top] =
                           input.row(row / y.output * y.input + y.start(row % y.output) + tap * y.dilation);
                     }
                     const int64_t pixel = row * x.output;
                     simd::convolve_depthwise({inputs.data(), weights + top * x.kernel * channels,
                                               bottom - top, x.input, channels, x.kernel, x.stride, x.pad,
                                               pixels.row(pixel), x.output, finish.from(pixel, 0)});
                     epilogue.apply(call, pixels.from(pixel), {pixel, x.output, 0, channels});
                   }
                 });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
