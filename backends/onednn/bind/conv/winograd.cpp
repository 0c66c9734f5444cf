// Winograd's convolution in float32. The error is about 1e-5 of the largest output.
//
// The transforms would spread NaN or an infinity over its whole tile, so such a tile is convolved directly.
#include "backends/onednn/kernels/conv/winograd.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/kernels/conv/winograd_product.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

using simd::kWinogradOutput;
using simd::kWinogradPositions;

const float* transformed_weights(Planner& planner, const Convolution& conv, const Panels& panels) {
  const int64_t matrix = staggered<float>(panels.size());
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
        product_(window_, conv.images, panels_, transformed_weights(planner, conv, panels_)),
        epilogue_(fuse_convolution(claim, planner, conv)) {
    claim.scratch_bytes = product_.scratch_bytes();
  }

  void operator()(const KernelCall& call) const {
    product_.run(
        call.scratch(),
        [&](const TilePlace& tile, simd::Rows<float> rows) { transform_input(call, tile, rows); },
        [&](const TilePlace& tile, simd::Rows<float> rows) { transform_output(call, tile, rows); });
  }

 private:
  void transform_input(const KernelCall& call, const TilePlace& tile, simd::Rows<float> transformed) const {
    const auto& [y, x] = window_;
    const auto [image, top, left] = tile;
    simd::transform_input(input_floats(call, 0) + image * y.input * x.input * panels_.k,
                          {y.start(top), x.start(left), y.input, x.input, panels_.k}, transformed);
  }

  void transform_output(const KernelCall& call, const TilePlace& tile, simd::Rows<float> transformed) const {
    const auto& [y, x] = window_;
    const auto [image, top, left] = tile;
    const simd::Rows<float> pixels{output_floats(call), panels_.n};
    const int64_t first_pixel = image * y.output * x.output;
    if (is_finite_tile(transformed)) {
      simd::transform_output(transformed, {top, left, y.output, x.output, panels_.n},
                             epilogue_.tile_epilogue(call).from(first_pixel, 0), pixels.row(first_pixel));
    } else {
      convolve_directly(call, tile);
    }
    for (int64_t row = top; row < std::min(top + kWinogradOutput, y.output); ++row) {
      const int64_t pixel = first_pixel + row * x.output + left;
      epilogue_.apply(call, pixels.from(pixel),
                      {pixel, std::min<int64_t>(kWinogradOutput, x.output - left), 0, panels_.n});
    }
  }

  void convolve_directly(const KernelCall& call, const TilePlace& tile) const {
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
  std::vector<float> patch_under(const KernelCall& call, const TilePlace& output) const {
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
  WinogradProduct<simd::Float32Gemm> product_;
  Epilogue epilogue_;
};

}  // namespace

bool try_winograd(Planner& planner, const Convolution& conv) {
  // Weights of fewer bits would grow eightfold or more, and tiles multiply faster than vectors transform.
  const bool is_narrow = planner.graph()[conv.weights].constant->narrow_source() != nullptr;
  if (!suits_winograd(conv) || is_narrow || (planner.rounds_products() && simd::has_amx()) ||
      !has_finite_weights(planner, conv))
    return false;
  Claim claim{.kernel = simd::kernel_name("winograd")};
  claim.run = Winograd(planner, conv, claim);
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
