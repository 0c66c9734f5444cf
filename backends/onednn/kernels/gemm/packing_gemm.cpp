#include "backends/onednn/kernels/gemm/packing_gemm.h"

#include <array>

#include "backends/onednn/kernels/gemm/amx_microkernel.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

struct PackedRows : GrowingBuffer {};

constexpr int64_t kMostRowsAtOnce = 8 * simd::kTileRows;

// Fewer rows are as quickly multiplied by vectors.
bool uses_tiles(int64_t m) { return simd::has_amx() && m > 2; }

template <class Record>
GemmSizes sizes_of(const PackingGemm<Record>& product) {
  GemmSizes sizes{product.m, product.panels, sizeof(typename Record::A), sizeof(typename Record::B),
                  GemmSizes::kWholeK};
  if (uses_tiles(product.m)) sizes.tile_rows = 2 * amx::kTileSide;
  sizes.rows_to_hide_reading *= 2;
  return sizes;
}

template <class Record>
void multiply_panel(const PackingGemm<Record>& product, const PanelStep& step,
                    simd::Rows<const typename Record::A> a) {
  const auto [first, rows, column, columns] = step.block;
  alignas(kAlignment) std::array<typename Record::Accumulator, (kMostRowsAtOnce + 1) * simd::kWidestPanel>
      sums;
  simd::PanelProduct<Record> part{
      .k = step.k, .n = columns, .accumulators = {sums.data(), product.panels.width}};
  product.find_b(step, part);

  const bool on_tiles = uses_tiles(product.m);
  const int64_t at_once = on_tiles ? 2 * amx::kTileSide : ceil_div(rows, ceil_div(rows, kMostRowsAtOnce));
  part.prefetch_bytes = round_up(part.prefetch_bytes / ceil_div(rows, at_once), kAlignment);
  if (on_tiles && step.has_new_a) amx::Tiles::configure();
  for (int64_t row = 0; row < rows; row += at_once) {
    part.a = a.from(row);
    part.m = std::min(at_once, rows - row);
    on_tiles ? amx::Microkernel<amx::Tiles, Record>::multiply(part) : Record::multiply(part);
    product.store(part.accumulators, {first + row, part.m, column, columns}, part.a);
    part.prefetch = static_cast<const char*>(part.prefetch) + part.prefetch_bytes;
  }
  if (on_tiles && step.ends_task) amx::Tiles::release();
}

}  // namespace

template <class Record>
Panels panels_for(int64_t k, int64_t n) {
  return {round_up(k, simd::has_amx() ? amx::kRowBytes / sizeof(typename Record::A) : Record::kGroup), n};
}

template <class Record>
void gemm(const PackingGemm<Record>& product) {
  using A = Record::A;
  // An odd number of cache lines keeps the rows out of each other's sets.
  const int64_t stride =
      (ceil_div(product.panels.k * sizeof(A) + 4, kAlignment) | 1) * (kAlignment / sizeof(A));
  std::array<int64_t, kMaxTasks> packed_rows;
  std::fill_n(packed_rows.begin(), worker_count(), -1);
  const auto multiply = [&](const PanelStep& step) {
    const int64_t elements = round_up(step.block.rows, amx::kTileSide) * stride;
    const simd::Rows<A> a{for_this_thread<PackedRows>().at_least<A>(elements), stride};
    if (step.has_new_a && std::exchange(packed_rows[step.worker], step.block.row) != step.block.row)
      product.pack_a(step.block.row, step.block.rows, a);
    multiply_panel(product, step, a);
  };
  for_each_panel_step(sizes_of(product), multiply, [](const Block&) {});
}

template Panels panels_for<simd::Int8Gemm>(int64_t, int64_t);
template Panels panels_for<simd::BFloat16Gemm>(int64_t, int64_t);
template void gemm(const PackingGemm<simd::Int8Gemm>&);
template void gemm(const PackingGemm<simd::BFloat16Gemm>&);

}  // namespace sardonyx::onednn
