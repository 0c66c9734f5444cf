// Convolutions as one product, with a row for each output pixel. Channels last, the input of a 1x1
// convolution is that matrix already. For other windows, the pixels under each are first copied into a row.
#include <algorithm>

#include "backends/onednn/convolution.h"
#include "backends/onednn/packed_product.h"
#include "backends/onednn/simd/movement.h"
#include "backends/onednn/strips.h"
#include "core/parallel.h"

namespace sardonyx::onednn {
namespace {

Panels panels_of(const Convolution& conv) {
  return {conv.taps() * conv.input_channels, conv.output_channels};
}

PackedWeights weights_of(Planner& planner, const Convolution& conv) {
  return PackedWeights{packed_kernels(planner, conv), panels_of(conv)}.skip_zeros_of(
      planner, conv.input, conv.weights, conv.output_pixels());
}

class PatchGatherer {
 public:
  explicit PatchGatherer(const Convolution& conv)
      : window_(conv.window), channels_(conv.input_channels), depth_(conv.taps() * channels_) {}

  void gather(const float* images, int64_t first_pixel, int64_t pixels, float* patches) const {
    const auto& [y, x] = window_;
    for (int64_t done = 0; done < pixels;) {
      const int64_t row = (first_pixel + done) / x.output;
      const int64_t column = (first_pixel + done) % x.output;
      const int64_t count = std::min(x.output - column, pixels - done);
      const float* image = images + row / y.output * y.input * x.input * channels_;
      gather_row(image, row % y.output, column, count, {patches + done * depth_, depth_});
      done += count;
    }
  }

 private:
  // Neighbouring windows that are cut off alike are copied together.
  void gather_row(const float* image, int64_t row, int64_t column, int64_t count,
                  simd::Rows<float> patches) const {
    const auto& [y, x] = window_;
    const auto [top, bottom] = y.taps_inside(row);
    const int64_t last_whole = x.input + x.pad - (x.kernel - 1) * x.dilation - 1;
    for (int64_t done = 0; done < count;) {
      const auto [left, right] = x.taps_inside(column + done);
      const bool is_whole = right - left == x.kernel;
      const int64_t alike = is_whole ? std::min(last_whole / x.stride + 1 - column, count) - done : 1;
      if (!is_whole || bottom - top != y.kernel) std::fill_n(patches.row(done), alike * depth_, 0.F);

      const int64_t taps_at_once = x.dilation == 1 ? right - left : 1;
      for (int64_t tap_y = top; tap_y < bottom; ++tap_y) {
        for (int64_t tap_x = left; tap_x < right; tap_x += taps_at_once) {
          const int64_t cell =
              (y.start(row) + tap_y * y.dilation) * x.input + x.start(column + done) + tap_x * x.dilation;
          simd::copy_rows({image + cell * channels_, x.stride * channels_},
                          patches.from(done, (tap_y * x.kernel + tap_x) * channels_), alike,
                          taps_at_once * channels_);
        }
      }
      done += alike;
    }
  }

  PlaneWindow window_;
  int64_t channels_;
  int64_t depth_;
};

}  // namespace

const float* packed_kernels(Planner& planner, const Convolution& conv) {
  const Panels panels = panels_of(conv);
  const int64_t taps = conv.taps();
  const int64_t channels = conv.input_channels;
  const auto pack = [&](const float* from, float* to) {
    const simd::Rows<const float> kernels{from, panels.depth};
    if (taps == 1) return pack_matrix(kernels, true, panels, to);
    pack_panels(panels, to, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        simd::transpose(kernels.from(column, channel * taps), {panel.row(channel), channels * panel.stride},
                        columns, taps);
      }
    });
  };
  return planner.weights().packed(planner.graph()[conv.weights].constant, "kernels in panels",
                                  panels.floats(), pack);
}

bool is_pointwise(const Convolution& conv) {
  const ops::Window& window = conv.window;
  return conv.groups == 1 && conv.taps() == 1 && window.input == window.output &&
         element_count(window.strides) == 1;
}

bool try_pointwise(Planner& planner, const Convolution& conv) {
  if (!is_pointwise(conv)) return false;
  Claim claim{.kernel = simd::kernel_name("packed_product")};
  claim.run = [panels = panels_of(conv), weights = weights_of(planner, conv), pixels = conv.output_pixels(),
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    multiply_into_output(call, {input_floats(call, 0), panels.depth}, 0, pixels, weights, epilogue);
  };
  planner.add(std::move(claim));
  return true;
}

bool try_patches(Planner& planner, const Convolution& conv) {
  // With very few channels the copies are short, and oneDNN's direct kernel is faster.
  if (conv.groups != 1 || conv.input_channels * conv.window.kernel.back() < 32) return false;
  const Panels panels = panels_of(conv);
  const Strips strips(conv.output_pixels(), panels.depth, panels.floats());
  Claim claim{.kernel = simd::kernel_name("patch_product"), .scratch_bytes = strips.scratch_bytes()};
  claim.run = [=, gatherer = PatchGatherer(conv), weights = weights_of(planner, conv),
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    strips.for_each(call, [&](int64_t first, int64_t pixels, float* patches) {
      parallel_for(pixels, grain_for(panels.depth), [&](int64_t begin, int64_t end) {
        gatherer.gather(input_floats(call, 0), first + begin, end - begin, patches + begin * panels.depth);
      });
      multiply_into_output(call, {patches, panels.depth}, first, pixels, weights, epilogue);
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
