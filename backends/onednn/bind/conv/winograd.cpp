// 3x3 convolutions with a quarter of the multiplications. Each 6x6 tile of the input and each kernel is
// transformed; there the convolution is 36 independent products over the channels; and the results transform
// back into 4x4 outputs. The error is about 1e-5 of the largest output.
//
// The transforms would spread NaN or an infinity over its whole tile, so such a tile is convolved directly.
#include "backends/onednn/kernels/conv/winograd.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/strips.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

using simd::kWinogradOutput;
using simd::kWinogradPositions;

// Keeps a tile's 36 rows out of one set of the cache.
int64_t staggered(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

const float* transformed_weights(Planner& planner, const Convolution& conv, const Panels& panels) {
  const int64_t matrix = staggered(panels.size());
  const auto pack = [&](const Tensor& kernels, float* to) {
    const float* from = kernels.data<float>().data();
    parallel_for(panels.count(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t panel = begin; panel < end; ++panel) {
        const int64_t width = panels.stride_of(panel);
        std::vector<float> taps(panels.k * 9 * width);
        simd::transpose({from + panel * panels.width * panels.k * 9, panels.k * 9}, {taps.data(), width},
                        panels.columns_of(panel), panels.k * 9);
        for (int64_t channel = 0; channel < panels.k; ++channel) {
          simd::transform_weights({&taps[channel * 9 * width], width},
                                  {to + panels.offset_of(panel) + channel * width, matrix}, width);
        }
      }
    });
  };
  return planner.weights().packed<float>(planner.graph()[conv.weights].constant, "winograd",
                                         kWinogradPositions * matrix, pack);
}

int64_t tiles_along(const PlaneWindow::Axis& axis) { return ceil_div(axis.output, kWinogradOutput); }

// Every cell and channel of the input reaches the first channel of some corner.
bool is_finite_tile(simd::Rows<float> products) {
  constexpr int kLast = simd::kWinogradInput - 1, kLastRow = kLast * simd::kWinogradInput;
  return std::isfinite(*products.row(0) + *products.row(kLast) + *products.row(kLastRow) +
                       *products.row(kLastRow + kLast));
}

class Winograd {
 public:
  Winograd(Planner& planner, const Convolution& conv, Claim& claim)
      : window_(plane_of(conv.window)),
        panels_(conv.input_channels, conv.output_channels),
        kernels_(planner.graph()[conv.weights].constant),
        weights_(transformed_weights(planner, conv, panels_)),
        strips_(conv.images * tiles_along(window_.y) * tiles_along(window_.x),
                kWinogradPositions * (panels_.k + panels_.n) * sizeof(float),
                kWinogradPositions * panels_.size() * sizeof(float)),
        epilogue_(fuse_convolution(claim, planner, conv)) {
    claim.scratch_bytes = strips_.scratch_bytes();
  }

  void operator()(const KernelCall& call) const {
    strips_.for_each(call.scratch(), [&](int64_t first, int64_t tiles, std::byte* scratch) {
      // One matrix for each position, with a row for each tile.
      const simd::Rows<float> inputs{reinterpret_cast<float*>(scratch), staggered(tiles * panels_.k)};
      const simd::Rows<float> outputs{inputs.row(kWinogradPositions), staggered(tiles * panels_.n)};
      parallel_for(tiles, 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) transform_input(call, first + i, inputs.from(0, i * panels_.k));
      });
      parallel_for(kWinogradPositions, 1, [&](int64_t begin, int64_t end) {
        const simd::Rows<const float> weights{weights_, staggered(panels_.size())};
        for (int64_t position = begin; position < end; ++position) {
          gemm({.a = {inputs.row(position), panels_.k},
                .m = tiles,
                .b = weights.row(position),
                .panels = panels_,
                .c = {outputs.row(position), panels_.n},
                .next_b = position + 1 < end ? weights.row(position + 1) : nullptr});
        }
      });
      parallel_for(tiles, 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          transform_output(call, first + i, outputs.from(0, i * panels_.n));
      });
    });
  }

 private:
  struct Place {
    int64_t image;
    int64_t top;
    int64_t left;
  };

  Place place_of(int64_t tile) const {
    const int64_t row = tile / tiles_along(window_.x);
    return {row / tiles_along(window_.y), row % tiles_along(window_.y) * kWinogradOutput,
            tile % tiles_along(window_.x) * kWinogradOutput};
  }

  void transform_input(const KernelCall& call, int64_t tile, simd::Rows<float> transformed) const {
    const auto& [y, x] = window_;
    const auto [image, top, left] = place_of(tile);
    simd::transform_input(input_floats(call, 0) + image * y.input * x.input * panels_.k,
                          {y.start(top), x.start(left), y.input, x.input, panels_.k}, transformed);
  }

  void transform_output(const KernelCall& call, int64_t tile, simd::Rows<float> transformed) const {
    const auto& [y, x] = window_;
    const auto [image, top, left] = place_of(tile);
    const simd::Rows<float> pixels{output_floats(call), panels_.n};
    const int64_t first_pixel = image * y.output * x.output;
    if (is_finite_tile(transformed)) {
      simd::transform_output(transformed, {top, left, y.output, x.output, panels_.n},
                             epilogue_.tile_epilogue(call).from(first_pixel, 0), pixels.row(first_pixel));
    } else {
      convolve_directly(call, place_of(tile));
    }
    for (int64_t row = top; row < std::min(top + kWinogradOutput, y.output); ++row) {
      const int64_t pixel = first_pixel + row * x.output + left;
      epilogue_.apply(call, pixels.from(pixel),
                      {pixel, std::min<int64_t>(kWinogradOutput, x.output - left), 0, panels_.n});
    }
  }

  void convolve_directly(const KernelCall& call, const Place& tile) const {
    const auto& [y, x] = window_;
    for (int64_t row = tile.top; row < std::min(tile.top + kWinogradOutput, y.output); ++row) {
      for (int64_t column = tile.left; column < std::min(tile.left + kWinogradOutput, x.output); ++column) {
        check_cancelled();
        const std::vector<float> patch = patch_under(call, {tile.image, row, column});
        const int64_t pixel = (tile.image * y.output + row) * x.output + column;
        const simd::TileEpilogue epilogue = epilogue_.tile_epilogue(call).from(pixel, 0);
        const float* kernel = kernels_->tensor().data<float>().data();
        for (int64_t channel = 0; channel < panels_.n; ++channel, kernel += patch.size()) {
          float sum = std::transform_reduce(patch.begin(), patch.end(), kernel, 0.F);
          if (epilogue.bias != nullptr) sum += epilogue.bias[channel];
          if (epilogue.residual.data != nullptr) sum += epilogue.residual.data[channel];
          output_floats(call)[pixel * panels_.n + channel] =
              std::min(std::max(sum, epilogue.low), epilogue.high);
        }
      }
    }
  }

  /// In the order of a kernel's weights.
  std::vector<float> patch_under(const KernelCall& call, const Place& output) const {
    const auto& [y, x] = window_;
    const simd::Rows<const float> pixels{input_floats(call, 0), panels_.k};
    std::vector<float> patch(9 * panels_.k);
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t row = y.start(output.top) + tap / 3, column = x.start(output.left) + tap % 3;
      if (row < 0 || row >= y.input || column < 0 || column >= x.input) continue;
      const float* cell = pixels.row((output.image * y.input + row) * x.input + column);
      for (int64_t channel = 0; channel < panels_.k; ++channel) patch[channel * 9 + tap] = cell[channel];
    }
    return patch;
  }

  PlaneWindow window_;
  Panels panels_;
  ConstantPtr kernels_;
  const float* weights_;
  Strips strips_;
  Epilogue epilogue_;
};

}  // namespace

bool try_winograd(Planner& planner, const Convolution& conv) {
  // With fewer channels the transforms cost more than they save, and with fewer tiles so does reading
  // weights that are four times as large.
  constexpr int64_t kFewestChannels = 24;
  constexpr int64_t kFewestTiles = 12;
  const Shape ones{1, 1};
  const ops::Window& window = conv.window;
  if (conv.groups != 1 || window.kernel != Shape{3, 3} || window.strides != ones || window.dilations != ones)
    return false;
  const PlaneWindow plane = plane_of(window);
  if (std::min(conv.input_channels, conv.output_channels) < kFewestChannels ||
      std::min(plane.y.output, plane.x.output) < kWinogradOutput ||
      conv.images * tiles_along(plane.y) * tiles_along(plane.x) < kFewestTiles ||
      !has_finite_weights(planner, conv)) {
    return false;
  }
  Claim claim{.kernel = simd::kernel_name("winograd")};
  claim.run = Winograd(planner, conv, claim);
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
