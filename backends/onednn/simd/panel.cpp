#include "backends/onednn/simd/panel.h"

#include <algorithm>
#include <array>

#include "backends/onednn/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/simd/panel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// The sums, one row of the panel and one broadcast number have to fit in the registers.
constexpr int kMaxVectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr int tile_rows(int vectors) { return vectors == kMaxVectors ? 6 : 8; }

struct Prefetcher {
  const char* next;
  int64_t step;
};

template <class Lanes>
HWY_INLINE void finish_vector(Vector sum, const PanelProduct& product, int64_t row, int64_t column,
                              Lanes lanes) {
  const Finish& finish = product.finish;
  float* target = product.result.row(row) + column;
  if (product.accumulate) sum = hn::Add(sum, lanes.load(target));
  if (finish.bias != nullptr) sum = hn::Add(sum, lanes.load(finish.bias + column));
  if (finish.addend.data != nullptr) sum = hn::Add(sum, lanes.load(finish.addend.row(row) + column));
  // x86 returns the second operand if either is NaN.
  lanes.store(hn::Min(splat(finish.high), hn::Max(splat(finish.low), sum)), target);
}

template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tile(const PanelProduct& shared, int64_t first_row, Prefetcher& prefetcher) {
  Vector sums[Rows][Vectors];
  for (auto& row : sums) {
    for (Vector& sum : row) sum = hn::Zero(kTag);
  }

  const auto left = shared.left.from(first_row);
  const float* panel = shared.panel;
  const char* upcoming = prefetcher.next;
  const int64_t step = prefetcher.step;
  for (int64_t k = 0; k < shared.depth; ++k, panel += Vectors * kLanes, upcoming += step) {
    __builtin_prefetch(upcoming, 0, 2);
    Vector right[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) right[v] = load(panel + v * kLanes);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Vector factor = splat(left.row(r)[k]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, right[v], sums[r][v]);
    }
  }
  prefetcher.next = upcoming;

  const PanelProduct product = shared;  // A copy, which the stores below cannot be taken to change.
  constexpr int kLast = (Vectors - 1) * kLanes;
  const FirstLanes last_lanes{static_cast<std::size_t>(product.columns - kLast)};
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors - 1; ++v)
      finish_vector(sums[r][v], product, first_row + r, v * kLanes, AllLanes{});
    if (last_lanes.count == kLanes) {
      finish_vector(sums[r][Vectors - 1], product, first_row + r, kLast, AllLanes{});
    } else {
      finish_vector(sums[r][Vectors - 1], product, first_row + r, kLast, last_lanes);
    }
  }
}

template <int Vectors, int... Index>
void multiply_tiles(const PanelProduct& product, std::integer_sequence<int, Index...> /*rows - 1*/) {
  static constexpr std::array kTiles{&multiply_tile<Index + 1, Vectors>...};
  constexpr int64_t kRows = kTiles.size();
  const int64_t tiles = (product.rows + kRows - 1) / kRows;
  const int64_t steps = tiles * product.depth;
  const auto bytes = product.upcoming_floats * static_cast<int64_t>(sizeof(float));
  Prefetcher prefetcher{reinterpret_cast<const char*>(product.upcoming),
                        std::min<int64_t>((bytes + steps - 1) / steps, 64)};
  // Tiles of nearly equal height, since a very low one cannot keep the multipliers busy.
  const int64_t height = product.rows / tiles;
  const int64_t taller = product.rows % tiles;
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const int64_t rows = height + (tile < taller ? 1 : 0);
    kTiles[rows - 1](product, row, prefetcher);
    row += rows;
  }
}

template <int Vectors = kMaxVectors>
void multiply_at_width(const PanelProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * kLanes) return multiply_at_width<Vectors - 1>(product);
  }
  multiply_tiles<Vectors>(product, std::make_integer_sequence<int, tile_rows(Vectors)>());
}

void multiply(const PanelProduct& product) { multiply_at_width(product); }

int vector_lanes() { return kLanes; }
int panel_vectors() { return kMaxVectors; }

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

int lanes() {
  static const int count = SARDONYX_DISPATCH(vector_lanes)();
  return count;
}

int max_panel_vectors() { return SARDONYX_DISPATCH(panel_vectors)(); }

void multiply_panel(const PanelProduct& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
