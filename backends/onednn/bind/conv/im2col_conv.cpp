// Convolutions as one product, with a row for each output pixel. Channels last, the input of a 1x1
// convolution is that matrix already. For other windows, the pixels under each are first copied into a row.
#include "backends/onednn/kernels/conv/im2col.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/strips.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/onednn/planning/convolution.h"

namespace sardonyx::onednn {
namespace {

Panels panels_of(const Convolution& conv) {
  return {conv.taps() * conv.input_channels, conv.output_channels};
}

PackedWeights weights_of(Planner& planner, const Convolution& conv) {
  return PackedWeights{packed_kernels(planner, conv), panels_of(conv)}.skip_zeros_of(
      planner, conv.input, conv.weights, conv.output_pixels());
}

}  // namespace

const float* packed_kernels(Planner& planner, const Convolution& conv) {
  const Panels panels = panels_of(conv);
  const int64_t taps = conv.taps();
  if (taps == 1) return packed_matrices(planner, conv.weights, true, panels);
  const int64_t channels = conv.input_channels;
  const auto pack = [=](const float* from, float* to) {
    const simd::Rows<const float> kernels{from, panels.depth};
    pack_panels(panels, to, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        simd::transpose(kernels.from(column, channel * taps), {panel.row(channel), channels * panel.stride},
                        columns, taps);
      }
    });
  };
  return planner.weights().rearranged(planner.graph()[conv.weights].constant, "kernels in panels",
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

bool try_im2col(Planner& planner, const Convolution& conv) {
  if (conv.groups != 1) return false;
  // With very few channels the copies are short, and oneDNN's direct kernel is faster.
  if (conv.input_channels * conv.window.kernel.back() < 32 && try_primitive(planner, conv)) return true;
  const Panels panels = panels_of(conv);
  const Strips strips(conv.output_pixels(), panels.depth, panels.floats());
  Claim claim{.kernel = simd::kernel_name("patch_product"), .scratch_bytes = strips.scratch_bytes()};
  claim.run = [=, im2col = Im2Col(conv.window, conv.input_channels), weights = weights_of(planner, conv),
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    strips.for_each(call, [&](int64_t first, int64_t pixels, float* patches) {
      im2col.gather(input_floats(call, 0), first, pixels, patches);
      multiply_into_output(call, {patches, panels.depth}, first, pixels, weights, epilogue);
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
