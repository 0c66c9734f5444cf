// Convolutions as one product, with a row for each output pixel. Channels last, the input of a 1x1
// convolution is that matrix already. For other windows, the pixels under each are first copied into a row.
#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/kernels/conv/im2col.h"
#include "backends/onednn/kernels/strips.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/onednn/primitives/primitives.h"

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
    const simd::Rows<const float> kernels{from, panels.k};
    pack_panels(panels, to, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        simd::transpose(kernels.from(column, channel * taps), {panel.row(channel), channels * panel.stride},
                        columns, taps);
      }
    });
  };
  return planner.weights().rearranged(planner.graph()[conv.weights].constant, "kernels in panels",
                                      panels.size(), pack);
}

bool try_pointwise(Planner& planner, const Convolution& conv) {
  if (!is_pointwise(conv)) return false;
  Claim claim{.kernel = simd::kernel_name("packed_product")};
  claim.run = [panels = panels_of(conv), weights = weights_of(planner, conv), pixels = conv.output_pixels(),
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    multiply_into_output(call, {input_floats(call, 0), panels.k}, 0, pixels, weights, epilogue);
  };
  planner.add(std::move(claim));
  return true;
}

bool try_im2col(Planner& planner, const Convolution& conv) {
  if (conv.groups != 1) return false;
  // With very few channels the copies are short, and oneDNN's direct kernel is faster.
  if (conv.input_channels * conv.window.kernel.back() < 32 && try_primitive(planner, conv)) return true;
  const Panels panels = panels_of(conv);
  const Strips strips(conv.output_pixels(), panels.k * sizeof(float), panels.size() * sizeof(float));
  Claim claim{.kernel = simd::kernel_name("patch_product"), .scratch_bytes = strips.scratch_bytes()};
  claim.run = [=, im2col = Im2Col(plane_of(conv.window), conv.input_channels * sizeof(float)),
               weights = weights_of(planner, conv),
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    strips.for_each(call.scratch(), [&](int64_t first, int64_t pixels, std::byte* scratch) {
      auto* patches = reinterpret_cast<float*>(scratch);
      im2col.gather(input_floats(call, 0), first, pixels, patches);
      multiply_into_output(call, {patches, panels.k}, first, pixels, weights, epilogue);
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
