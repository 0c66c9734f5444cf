// Convolutions as one product, with a row for each output pixel. Channels last, the input of a 1x1
// convolution is that matrix already. For other windows, the pixels under each are first copied into a row.
#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/kernels/conv/im2col.h"
#include "backends/onednn/kernels/gemm/bfloat16.h"
#include "backends/onednn/kernels/strips.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/onednn/primitives/primitives.h"

namespace sardonyx::onednn {

Weights packed_kernels(Planner& planner, const Convolution& conv) {
  return packed_weights(planner, conv.weights,
                        {conv.taps() * conv.input_channels, conv.output_channels, true, conv.taps()},
                        conv.input, conv.output_pixels());
}

bool try_pointwise(Planner& planner, const Convolution& conv) {
  if (!is_pointwise(conv)) return false;
  const Weights weights = packed_kernels(planner, conv);
  Claim claim;
  claim.run = [weights, pixels = conv.output_pixels(),
               epilogue = fuse_convolution(claim, planner, conv)](const KernelCall& call) {
    const OutputRows output{call, epilogue, weights.panels.n, 0};
    weights.multiply(output.product({input_floats(call, 0), weights.panels.k}, pixels), output);
  };
  describe_kernel(claim, "packed_product", weights, conv.output_pixels());
  planner.add(std::move(claim));
  return true;
}

bool try_im2col(Planner& planner, const Convolution& conv) {
  if (conv.groups != 1) return false;
  // With very few channels the copies are short, and oneDNN's direct kernel is faster than vectors.
  const bool has_tiles = planner.rounds_products() && simd::has_amx();
  if (conv.input_channels * conv.window.kernel.back() < 32 && !has_tiles && try_primitive(planner, conv))
    return true;

  const Weights weights = packed_kernels(planner, conv);
  const Panels panels = weights.panels;
  const PlaneWindow window = plane_of(conv.window);
  const int64_t channels = conv.input_channels, pixels = conv.output_pixels();
  Claim claim;
  const Epilogue epilogue = fuse_convolution(claim, planner, conv);
  describe_kernel(claim, "patch_product", weights, pixels);
  if (weights.rounds_to_bfloat16(pixels)) {
    claim.run = [=](const KernelCall& call) {
      const auto round = [](auto... arguments) { simd::round_rows(arguments...); };
      const Im2Col<float, std::uint16_t> im2col{
          window, {input_floats(call, 0), channels}, channels, 0, round};
      const OutputRows output{call, epilogue, panels.n, 0};
      weights.multiply([&](auto... arguments) { im2col.gather(arguments...); }, output.product({}, pixels),
                       output);
    };
  } else {
    const Strips strips(pixels, panels.k * sizeof(float), panels.size() * sizeof(float));
    claim.scratch_bytes = strips.scratch_bytes();
    claim.run = [=](const KernelCall& call) {
      const auto copy = [](auto... arguments) { simd::copy_rows(arguments...); };
      const Im2Col<float> im2col{window, {input_floats(call, 0), channels}, channels, 0, copy};
      strips.for_each(call.scratch(), [&](int64_t first, int64_t count, std::byte* scratch) {
        const simd::Rows<float> patches{reinterpret_cast<float*>(scratch), panels.k};
        parallel_for(count, grain_for(panels.k), [&](int64_t begin, int64_t end) {
          im2col.gather(first + begin, end - begin, patches.from(begin));
        });
        const OutputRows output{call, epilogue, panels.n, first};
        weights.multiply(output.product(patches, count), output);
      });
    };
  }
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
