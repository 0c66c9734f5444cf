#include "backends/onednn/kernels/gemm/nbits_gemm.h"

#include <array>
#include <vector>

#include "backends/onednn/kernels/gemm/amx_microkernel.h"
#include "backends/onednn/kernels/gemm/bfloat16.h"
#include "backends/onednn/kernels/gemm/compressed_panel.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

struct QuantizedElements : GrowingBuffer {};
struct QuantizedStatistics : GrowingBuffer {};
struct SplitRows : GrowingBuffer {};

constexpr int64_t kRowsAtOnce = 2 * amx::kTileSide;
using Sums = std::array<float, kRowsAtOnce * simd::kWidestPanel>;

}  // namespace

void multiply_in_int8(const Weights& weights, const FloatProduct& product,
                      FunctionRef<void(const Block&)> on_block) {
  const int64_t k = weights.panels.k, block_size = std::get<simd::BitPanel>(weights.form).block_size;
  const int64_t blocks = ceil_div(k, block_size),
                stride = (ceil_div(blocks * block_size, kAlignment) | 1) * kAlignment;
  // For each worker: its rows, and whether they could be quantised.
  std::vector<std::pair<int64_t, bool>> packed(worker_count(), {-1, false});
  const auto multiply = [&](const PanelStep& step) {
    const FloatProduct part = product.part(step.block);
    const simd::QuantizedRows a{
        {for_this_thread<QuantizedElements>().at_least<std::int8_t>(part.m * stride), stride},
        {for_this_thread<QuantizedStatistics>().at_least<float>(part.m * 2 * blocks), 2 * blocks},
        blocks};
    auto& [first_row, is_finite] = packed[step.worker];
    if (first_row != step.block.row) {
      first_row = step.block.row;
      is_finite = simd::quantize_blocks(part.a, part.m, k, block_size, a);
    }
    const int64_t index = step.block.column / weights.panels.width;
    if (!is_finite) return weights.multiply_panel(part, index);
    const CompressedPanel panel(weights, index);
    alignas(kAlignment) Sums buffer;
    const simd::Rows<float> sums{buffer.data(), weights.panels.width};
    for (int64_t row = 0; row < part.m; row += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, part.m - row);
      simd::multiply_quantized({a.elements.from(row), a.statistics.from(row), blocks}, rows, panel.bits(),
                               sums);
      simd::store_sums(sums, rows, step.block.columns, part.epilogue.from(row, 0), part.c.from(row));
    }
  };
  for_each_panel_step(compressed_sizes(weights, product.m), multiply, on_block);
}

void multiply_in_three_terms(const Weights& weights, const FloatProduct& product,
                             FunctionRef<void(const Block&)> on_block) {
  constexpr int kTerms = 3;
  const int64_t block_size = std::get<simd::BitPanel>(weights.form).block_size;
  const int64_t padded_k = round_up(weights.panels.k, block_size), stride = (kTerms * padded_k / 32 | 1) * 32;
  std::vector<int64_t> split_rows(worker_count(), -1);
  const auto multiply = [&](const PanelStep& step) {
    const FloatProduct part = product.part(step.block);
    const simd::Rows<std::uint16_t> a{
        for_this_thread<SplitRows>().at_least<std::uint16_t>(round_up(part.m, amx::kTileSide) * stride),
        stride};
    if (std::exchange(split_rows[step.worker], step.block.row) != step.block.row)
      simd::split_rows(part.a, part.m, weights.panels.k, block_size, a);
    const CompressedPanel panel(weights, step.block.column / weights.panels.width);
    const std::uint16_t* codes = panel.without_scales().expand_to_bfloat16(padded_k);
    const int64_t width = panel.bits().width;
    alignas(kAlignment) Sums sums, totals;
    amx::Tiles::configure();
    for (int64_t row = 0; row < part.m; row += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, part.m - row);
      std::fill_n(totals.begin(), rows * width, 0.F);
      for (int64_t k = 0; k < padded_k; k += block_size) {
        amx::Microkernel<amx::Tiles, simd::BFloat16Gemm, kTerms>::multiply(
            {.a = a.from(row, kTerms * k),
             .b = codes + k * width,
             .m = rows,
             .k = block_size,
             .n = width,
             .accumulators = {sums.data(), width}});
        simd::add_scaled({sums.data(), width}, rows, panel.bits().scales + k / block_size * width,
                         totals.data());
      }
      simd::store_sums({totals.data(), width}, rows, step.block.columns, part.epilogue.from(row, 0),
                       part.c.from(row));
    }
    amx::Tiles::release();
  };
  GemmSizes sizes = compressed_sizes(weights, product.m);
  sizes.a_bytes = kTerms * sizeof(std::uint16_t);
  sizes.tile_rows = kRowsAtOnce;
  for_each_panel_step(sizes, multiply, on_block);
}

}  // namespace sardonyx::onednn
