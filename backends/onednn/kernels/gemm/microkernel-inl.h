// The loops of a `PanelProduct`, for any arithmetic. Included once for each target.
//
// An `Arithmetic` names its `Record`, and has `tile_rows(vectors)` and `multiply_add(a, b, accumulators)`,
// which adds the products of one group of A's row with one vector's worth of B's columns. One for
// bytes may set `kHasExcess`.
#if defined(SARDONYX_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_PANEL_INL_H
#undef SARDONYX_PANEL_INL_H
#else
#define SARDONYX_PANEL_INL_H
#endif

#include <algorithm>
#include <array>

#include "backends/onednn/kernels/gemm/dot_products-inl.h"
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

struct Prefetcher {
  const char* next;
  int64_t step;
};

template <class Arithmetic>
using ProductOf = PanelProduct<typename Arithmetic::Record>;
template <class Arithmetic>
using AccumulatorTag = hn::Rebind<typename Arithmetic::Record::Accumulator, decltype(kTag)>;

template <class Arithmetic>
inline constexpr bool kHasEpilogue = std::is_same_v<typename Arithmetic::Record, Float32Gemm>;

template <class Arithmetic, int Rows, int Vectors>
HWY_INLINE void store_accumulators(hn::Vec<AccumulatorTag<Arithmetic>> (&accumulators)[Rows][Vectors],
                                   const ProductOf<Arithmetic>& product, int64_t first_row) {
  const auto last_lanes = static_cast<std::size_t>(product.n - int64_t{Vectors - 1} * kLanes);
  if constexpr (kHasEpilogue<Arithmetic>) {
    const TileEpilogue epilogue = product.epilogue.from(first_row, 0);
    if (last_lanes == kLanes)
      return store_tile(accumulators, epilogue, product.c.from(first_row), AllLanes{});
    store_tile(accumulators, epilogue, product.c.from(first_row), FirstLanes{last_lanes});
  } else {
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      auto* to = product.accumulators.row(first_row + r) + v * kLanes;
      if (v < Vectors - 1 || last_lanes == kLanes)
        return hn::StoreU(accumulators[r][v], AccumulatorTag<Arithmetic>(), to);
      hn::StoreN(accumulators[r][v], AccumulatorTag<Arithmetic>(), to, last_lanes);
    });
  }
}

template <class Arithmetic, int Rows, int Vectors>
HWY_INLINE void add_excess(Integers (&accumulators)[Rows][Vectors], simd::Rows<const std::uint8_t> a,
                           const ExcessWeights& excess) {
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    for (int64_t entry = excess.starts[v]; entry < excess.starts[v + 1]; ++entry) {
      for_each_accumulator<Rows, 1>([&](int r, int /*vector*/) HWY_ATTR {
        accumulators[r][v] =
            Arithmetic::multiply_add(a.row(r) + excess.positions[entry],
                                     excess.vectors + entry * sizeof(Integers), accumulators[r][v]);
      });
    }
  }
}

template <class Arithmetic, int Rows, int Vectors>
HWY_INLINE void multiply_tile(const ProductOf<Arithmetic>& product, int64_t first_row,
                              Prefetcher& prefetcher) {
  constexpr AccumulatorTag<Arithmetic> kAccumulators;
  constexpr int kGroup = Arithmetic::Record::kGroup;
  using Tile = hn::Vec<AccumulatorTag<Arithmetic>>[Rows][Vectors];
  const auto a = product.a.from(first_row);
  Tile accumulators;
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    accumulators[r][v] = hn::Zero(kAccumulators);
    if (kHasEpilogue<Arithmetic> && v * kLanes % 16 == 0)
      __builtin_prefetch(product.c.row(first_row + r) + v * kLanes, 1);
  });
  const auto* b = product.b;
  const char* prefetch = prefetcher.next;
  const int64_t step = prefetcher.step;
  const auto add_products = [&](Tile& to, int64_t k) HWY_ATTR {
    __builtin_prefetch(prefetch, 0, 2);
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      to[r][v] = Arithmetic::multiply_add(a.row(r) + k, b + v * kLanes * kGroup, to[r][v]);
    });
    b += Vectors * kLanes * kGroup;
    prefetch += step;
  };
  int64_t k = 0;
  if constexpr (Rows * Vectors <= 4) {
    // So few accumulators would wait for each other, so every other product goes into a second set.
    Tile odd;
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { odd[r][v] = hn::Zero(kAccumulators); });
    for (; k + kGroup < product.k; k += 2 * kGroup) {
      add_products(accumulators, k);
      add_products(odd, k + kGroup);
    }
    for_each_accumulator<Rows, Vectors>(
        [&](int r, int v) HWY_ATTR { accumulators[r][v] = hn::Add(accumulators[r][v], odd[r][v]); });
  }
  for (; k < product.k; k += kGroup) add_products(accumulators, k);
  prefetcher.next = prefetch;
  if constexpr (requires { Arithmetic::kHasExcess; }) add_excess<Arithmetic>(accumulators, a, product.excess);
  store_accumulators<Arithmetic>(accumulators, product, first_row);
}

template <class Arithmetic, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(const ProductOf<Arithmetic>& shared, int64_t begin, int64_t end,
                                            Prefetcher& prefetcher) {
  const ProductOf<Arithmetic> product = shared;  // A copy, which stores cannot be taken to change.
  for (int64_t row = begin; row < end; row += Rows)
    multiply_tile<Arithmetic, Rows, Vectors>(product, row, prefetcher);
}

template <class Arithmetic, int Vectors, int... Index>
void multiply_tiles(const ProductOf<Arithmetic>& product, std::integer_sequence<int, Index...> /*rows - 1*/) {
  static constexpr std::array kTiles{&multiply_rows<Arithmetic, Index + 1, Vectors>...};
  constexpr int64_t kRows = kTiles.size();
  const int64_t tiles = (product.m + kRows - 1) / kRows;
  const int64_t steps = tiles * product.k / Arithmetic::Record::kGroup;
  Prefetcher prefetcher{static_cast<const char*>(product.prefetch),
                        std::min<int64_t>((product.prefetch_bytes + steps - 1) / steps, 64)};
  // Tiles of nearly equal height, since a very low one cannot keep the multipliers busy.
  const int64_t height = product.m / tiles;
  const int64_t taller_rows = product.m % tiles * (height + 1);
  if (taller_rows > 0) kTiles[height](product, 0, taller_rows, prefetcher);
  kTiles[height - 1](product, taller_rows, product.m, prefetcher);
}

template <class Arithmetic, int Vectors = kMaxVectors>
void multiply_at_width(const ProductOf<Arithmetic>& product) {
  if constexpr (Vectors > 1) {
    if (product.n <= (Vectors - 1) * kLanes) return multiply_at_width<Arithmetic, Vectors - 1>(product);
  }
  multiply_tiles<Arithmetic, Vectors>(product,
                                      std::make_integer_sequence<int, Arithmetic::tile_rows(Vectors)>());
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
