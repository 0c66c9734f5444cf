// The loops of a `PanelProduct`, for any kind of terms. Included once for each target.
#if defined(SARDONYX_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_PANEL_INL_H
#undef SARDONYX_PANEL_INL_H
#else
#define SARDONYX_PANEL_INL_H
#endif

#include <algorithm>
#include <array>

#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

struct Prefetcher {
  const char* next;
  int64_t step;
};

template <class Terms, int Rows, int Vectors>
HWY_INLINE void multiply_tile(const PanelProduct& product, int64_t first_row, Prefetcher& prefetcher) {
  const auto left = product.left.from(first_row);
  const auto result = product.result.from(first_row);
  Vector sums[Rows][Vectors];
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    sums[r][v] = hn::Zero(kTag);
    if (v * kLanes % 16 == 0) __builtin_prefetch(result.row(r) + v * kLanes, 1);
  });

  const float* panel = product.panel;
  const char* prefetch = prefetcher.next;
  const int64_t step = prefetcher.step;
  const auto add_products = [&](Vector(&to)[Rows][Vectors], int64_t k) HWY_ATTR {
    __builtin_prefetch(prefetch, 0, 2);
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      to[r][v] = Terms::add_product(splat(left.row(r)[k]), load(panel + v * kLanes), to[r][v]);
    });
    panel += Vectors * kLanes;
    prefetch += step;
  };
  int64_t k = 0;
  if constexpr (Rows * Vectors <= 4) {
    // So few sums would wait for each other, so every other product goes into a second set.
    Vector odd[Rows][Vectors];
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { odd[r][v] = hn::Zero(kTag); });
    for (; k + 1 < product.depth; k += 2) {
      add_products(sums, k);
      add_products(odd, k + 1);
    }
    for_each_accumulator<Rows, Vectors>([&](int r, int v)
                                            HWY_ATTR { sums[r][v] = Terms::add(sums[r][v], odd[r][v]); });
  }
  for (; k < product.depth; ++k) add_products(sums, k);
  prefetcher.next = prefetch;

  const TileEpilogue finish = product.finish.from(first_row, 0);
  const auto finish_with = [&](auto last) HWY_ATTR {
    Terms::convert(sums, finish, last);
    store_tile(sums, finish, result, last);
  };
  if (product.columns == Vectors * kLanes) {
    finish_with(AllLanes{});
  } else {
    finish_with(FirstLanes{static_cast<std::size_t>(product.columns % kLanes)});
  }
}

template <class Terms, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(const PanelProduct& shared, int64_t begin, int64_t end,
                                            Prefetcher& prefetcher) {
  const PanelProduct product = shared;  // A copy, which stores cannot be taken to change.
  for (int64_t row = begin; row < end; row += Rows)
    multiply_tile<Terms, Rows, Vectors>(product, row, prefetcher);
}

template <class Terms, int Vectors, int... Index>
void multiply_tiles(const PanelProduct& product, std::integer_sequence<int, Index...> /*rows - 1*/) {
  static constexpr std::array kTiles{&multiply_rows<Terms, Index + 1, Vectors>...};
  constexpr int64_t kRows = kTiles.size();
  const int64_t tiles = (product.rows + kRows - 1) / kRows;
  const int64_t steps = tiles * product.depth;
  const auto bytes = product.prefetch_floats * static_cast<int64_t>(sizeof(float));
  Prefetcher prefetcher{reinterpret_cast<const char*>(product.prefetch),
                        std::min<int64_t>((bytes + steps - 1) / steps, 64)};
  // Tiles of nearly equal height, since a very low one cannot keep the multipliers busy.
  const int64_t height = product.rows / tiles;
  const int64_t taller_rows = product.rows % tiles * (height + 1);
  if (taller_rows > 0) kTiles[height](product, 0, taller_rows, prefetcher);
  kTiles[height - 1](product, taller_rows, product.rows, prefetcher);
}

template <class Terms, int Vectors = kMaxVectors>
void multiply_at_width(const PanelProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * kLanes) return multiply_at_width<Terms, Vectors - 1>(product);
  }
  multiply_tiles<Terms, Vectors>(product, std::make_integer_sequence<int, Terms::tile_rows(Vectors)>());
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
