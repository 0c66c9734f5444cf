#include "backends/onednn/simd/panel.h"

#include <algorithm>
#include <array>

#include "backends/onednn/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/simd/panel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr int tile_rows(int vectors) { return vectors == kMaxVectors ? kTileRows : 8; }

struct Prefetcher {
  const char* next;
  int64_t step;
};

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const PanelProduct& product, int64_t first_row, Prefetcher& prefetcher) {
  const auto left = product.left.from(first_row);
  const auto result = product.result.from(first_row);
  Vector sums[Rows][Vectors];
  for_each_sum<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    sums[r][v] = hn::Zero(kTag);
    if (v * kLanes % 16 == 0) __builtin_prefetch(result.row(r) + v * kLanes, 1);
  });

  const float* panel = product.panel;
  const char* upcoming = prefetcher.next;
  const int64_t step = prefetcher.step;
  const auto add_products = [&](Vector(&to)[Rows][Vectors], int64_t k) HWY_ATTR {
    __builtin_prefetch(upcoming, 0, 2);
    for_each_sum<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      to[r][v] = hn::MulAdd(splat(left.row(r)[k]), load(panel + v * kLanes), to[r][v]);
    });
    panel += Vectors * kLanes;
    upcoming += step;
  };
  int64_t k = 0;
  if constexpr (Rows * Vectors <= 4) {
    // So few sums would wait for each other, so every other product goes into a second set.
    Vector odd[Rows][Vectors];
    for_each_sum<Rows, Vectors>([&](int r, int v) HWY_ATTR { odd[r][v] = hn::Zero(kTag); });
    for (; k + 1 < product.depth; k += 2) {
      add_products(sums, k);
      add_products(odd, k + 1);
    }
    for_each_sum<Rows, Vectors>([&](int r, int v) HWY_ATTR { sums[r][v] = hn::Add(sums[r][v], odd[r][v]); });
  }
  for (; k < product.depth; ++k) add_products(sums, k);
  prefetcher.next = upcoming;

  const Finish finish = product.finish.from(first_row, 0);
  if (product.columns == Vectors * kLanes) {
    finish_tile(sums, finish, result, AllLanes{});
  } else {
    finish_tile(sums, finish, result, FirstLanes{static_cast<std::size_t>(product.columns % kLanes)});
  }
}

template <int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(const PanelProduct& shared, int64_t begin, int64_t end,
                                            Prefetcher& prefetcher) {
  const PanelProduct product = shared;  // A copy, which stores cannot be taken to change.
  for (int64_t row = begin; row < end; row += Rows) multiply_tile<Rows, Vectors>(product, row, prefetcher);
}

template <int Vectors, int... Index>
void multiply_tiles(const PanelProduct& product, std::integer_sequence<int, Index...> /*rows - 1*/) {
  static constexpr std::array kTiles{&multiply_rows<Index + 1, Vectors>...};
  constexpr int64_t kRows = kTiles.size();
  const int64_t tiles = (product.rows + kRows - 1) / kRows;
  const int64_t steps = tiles * product.depth;
  const auto bytes = product.upcoming_floats * static_cast<int64_t>(sizeof(float));
  Prefetcher prefetcher{reinterpret_cast<const char*>(product.upcoming),
                        std::min<int64_t>((bytes + steps - 1) / steps, 64)};
  // Tiles of nearly equal height, since a very low one cannot keep the multipliers busy.
  const int64_t height = product.rows / tiles;
  const int64_t taller_rows = product.rows % tiles * (height + 1);
  if (taller_rows > 0) kTiles[height](product, 0, taller_rows, prefetcher);
  kTiles[height - 1](product, taller_rows, product.rows, prefetcher);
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
