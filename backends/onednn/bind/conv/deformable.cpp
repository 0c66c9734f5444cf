// DeformConv by im2col. Channels last, what a tap reads is a weighted sum of up to four whole pixels.
#include <algorithm>
#include <array>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/kernels/tensor/sampling.h"

namespace sardonyx::onednn {
namespace {

constexpr int64_t kPixelsAtOnce = 48;

/// The two cells around a point along one axis. One that does not count has a weight of 0.
struct Neighbours {
  Neighbours(double point, int64_t size) {
    const double inside = std::isnan(point) ? 0 : std::clamp(point, -1.0, static_cast<double>(size));
    first = static_cast<int64_t>(inside + 1) - 1;
    const double fraction = inside - static_cast<double>(first);
    weights = {first >= 0 && first < size ? static_cast<float>(1 - fraction) : 0,
               first + 1 < size ? static_cast<float>(fraction) : 0};
    if (std::isnan(point)) weights[0] = NAN;
  }

  int64_t first;
  std::array<float, 2> weights;
};

struct DeformedRows {
  PlaneWindow window;
  int64_t channels, groups;
  /// The claim's inputs. `mask` is -1 if there is none.
  int offsets, mask;

  /// Writes the row of one output pixel: for each tap, each offset group's channels.
  void gather(const KernelCall& call, int64_t pixel, simd::Mixture& mixture, float* to) const {
    const auto& [y, x] = window;
    const int64_t positions = y.output * x.output, taps = y.kernel * x.kernel, width = channels / groups;
    const int64_t image = pixel / positions, position = pixel % positions;
    const int64_t top = y.start(position / x.output), left = x.start(position % x.output);
    const float* pixels = input_floats(call, 0) + image * y.input * x.input * channels;
    const float* shifts = input_floats(call, offsets) + position;
    for (int64_t i = 0, tap = 0; i < y.kernel; ++i) {
      for (int64_t j = 0; j < x.kernel; ++j, ++tap) {
        for (int64_t group = 0; group < groups; ++group, to += width) {
          const int64_t plane = (image * groups + group) * taps + tap;
          mix({static_cast<double>(top + i * y.dilation) + shifts[2 * plane * positions], y.input},
              {static_cast<double>(left + j * x.dilation) + shifts[(2 * plane + 1) * positions], x.input},
              mixture);
          simd::mix_rows(pixels + group * width, {&mixture, 1}, width, to);
          if (mask < 0) continue;
          const float factor = input_floats(call, mask)[plane * positions + position];
          for (float& element : std::span(to, width)) element *= factor;
        }
      }
    }
  }

  void mix(const Neighbours& down, const Neighbours& across, simd::Mixture& mixture) const {
    mixture.clear();
    if (std::isnan(down.weights[0])) return mixture.push_back({0, NAN});
    for (int corner = 0; corner < 4; ++corner) {
      const float row = down.weights[corner / 2], column = across.weights[corner % 2];
      if (row != 0 && column != 0)
        mixture.push_back(
            {((down.first + corner / 2) * window.x.input + across.first + corner % 2) * channels,
             row * column});
    }
  }
};

}  // namespace

void claim_deformable_convolution(Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::DeformConv>();
  Convolution conv = describe_convolution(planner, node, op.conv, node.inputs[1]);
  conv.bias = node.input(3);
  if (conv.window.rank() != 2 || conv.groups != 1 || !planner.graph().is_weight(conv.weights))
    return planner.refuse(node, "it is not 2-D, has groups, or has weights that change");
  const Weights weights = packed_kernels(planner, conv);
  const int64_t pixels = conv.output_pixels(), blocks = ceil_div(pixels, kPixelsAtOnce), k = weights.panels.k;
  const auto workers = static_cast<int>(std::min<int64_t>(worker_count(), blocks));
  Claim claim{.scratch_bytes = workers * kPixelsAtOnce * k * sizeof(float)};
  const Epilogue epilogue = fuse_convolution(claim, planner, conv);
  const DeformedRows rows{plane_of(conv.window), conv.input_channels, op.offset_group,
                          add_input(claim, {node.inputs[2]}),
                          node.input(4) != kAbsent ? add_input(claim, {node.input(4)}) : -1};
  describe_kernel(claim, "deformed_product", weights, kPixelsAtOnce);
  claim.run = [=](const KernelCall& call) {
    run_tasks(workers, blocks, [&](int worker, int64_t block) {
      const simd::Rows<float> patches{scratch_floats(call) + worker * kPixelsAtOnce * k, k};
      const int64_t first = block * kPixelsAtOnce, count = std::min(kPixelsAtOnce, pixels - first);
      simd::Mixture mixture;
      for (int64_t i = 0; i < count; ++i) rows.gather(call, first + i, mixture, patches.row(i));
      const OutputRows output{call, epilogue, weights.panels.n, first};
      weights.multiply(output.product(patches, count), output);
    });
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
