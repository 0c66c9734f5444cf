#include "backends/onednn/kernels/gemm/bfloat16.h"

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/bfloat16.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/dot_products-inl.h"
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

using std::uint16_t;

template <bool HasInstruction>
HWY_INLINE Halves rounded(Vector first, Vector second) {
  if constexpr (HasInstruction && HWY_TARGET <= HWY_AVX3) {
    Halves both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
    return both;
  } else {
    return hn::BitCast(kHalves, hn::OrderedDemote2To(hn::ScalableTag<hwy::bfloat16_t>(), first, second));
  }
}

template <bool HasInstruction>
void round_each(Rows<const float> from, Rows<uint16_t> to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const float* x = from.row(row);
    int64_t at = 0;
    for (; at + 2 * kLanes <= columns; at += 2 * kLanes)
      hn::StoreU(rounded<HasInstruction>(load(x + at), load(x + at + kLanes)), kHalves, to.row(row) + at);
    if (const int64_t left = columns - at; left > 0) {
      const Vector second = left > kLanes ? hn::LoadN(kTag, x + at + kLanes, left - kLanes) : splat(0);
      hn::StoreN(rounded<HasInstruction>(hn::LoadN(kTag, x + at, left), second), kHalves, to.row(row) + at,
                 left);
    }
  }
}

void round_pairs(Rows<const float> from, int64_t rows, uint16_t* to, uint16_t* low_halves) {
  const auto with_half_added = [](Vector x) HWY_ATTR {
    const Integers bits = hn::BitCast(kIntegers, x);
    return hn::BitCast(kHalves, hn::MaskedAddOr(bits, hn::RebindMask(kIntegers, hn::Eq(x, x)), bits,
                                                hn::Set(kIntegers, 0x8000)));
  };
  for (int64_t row = 0, done = 0; row < rows; row += 2) {
    for (int64_t at = 0; at < from.stride; at += kLanes, done += 2 * kLanes) {
      const Vector first = load(from.row(row) + at), second = load(from.row(row + 1) + at);
      hn::StoreU(hn::InterleaveOdd(kHalves, with_half_added(first), with_half_added(second)), kHalves,
                 to + done);
      if (low_halves == nullptr) continue;
      hn::StoreU(hn::InterleaveEven(kHalves, hn::BitCast(kHalves, first), hn::BitCast(kHalves, second)),
                 kHalves, low_halves + done);
    }
  }
}

void split_each(Rows<const float> from, int64_t rows, int64_t k, int64_t block_size, Rows<uint16_t> to) {
  const auto upper_half = [](Vector x) HWY_ATTR {
    return hn::And(x, hn::BitCast(kTag, hn::Set(kIntegers, -0x10000)));
  };
  const auto rest_of = [&](Vector x) HWY_ATTR {
    return hn::IfThenElseZero(hn::IsFinite(x), hn::Sub(x, upper_half(x)));
  };
  for (int64_t row = 0; row < rows; ++row) {
    const auto element = [&](int64_t at) HWY_ATTR {
      return at < k ? hn::LoadN(kTag, from.row(row) + at, k - at) : splat(0);
    };
    for (int64_t start = 0; start < k; start += block_size) {
      for (int64_t at = 0; at < block_size; at += 2 * kLanes) {
        Vector first = element(start + at), second = element(start + at + kLanes);
        for (int64_t term = 0; term < 3; ++term, first = rest_of(first), second = rest_of(second)) {
          hn::StoreU(hn::ConcatOdd(kHalves, hn::BitCast(kHalves, second), hn::BitCast(kHalves, first)),
                     kHalves, to.row(row) + 3 * start + term * block_size + at);
        }
      }
    }
  }
}

void add_products(Rows<const float> sums, int64_t rows, const float* scales, float* totals) {
  for (int64_t at = 0; at < sums.stride; at += kLanes) {
    const Vector scale = load(scales + at);
#pragma GCC unroll 4
    for (int64_t i = at; i < rows * sums.stride; i += sums.stride)
      store(hn::MulAdd(load(sums.data + i), scale, load(totals + i)), totals + i);
  }
}

template <int Vectors = kMaxVectors>
void store_at_width(Rows<const float> sums, int64_t rows, int64_t columns, const TileEpilogue& shared,
                    Rows<float> to) {
  if constexpr (Vectors > 1) {
    if (columns <= int64_t{Vectors - 1} * kLanes)
      return store_at_width<Vectors - 1>(sums, rows, columns, shared, to);
  }
  const TileEpilogue epilogue = shared;  // A copy, which stores cannot be taken to change.
  const auto store_rows = [&](auto last) HWY_ATTR {
    for (int64_t row = 0; row < rows; ++row) {
      Vector tile[1][Vectors];
      for_each_accumulator<1, Vectors>([&](int /*row*/, int v)
                                           HWY_ATTR { tile[0][v] = load(sums.row(row) + v * kLanes); });
      store_tile(tile, epilogue.from(row, 0), to.from(row), last);
    }
  };
  columns % kLanes == 0 ? store_rows(AllLanes{})
                        : store_rows(FirstLanes{static_cast<std::size_t>(columns % kLanes)});
}

void store_panel(Rows<const float> sums, int64_t rows, int64_t columns, const TileEpilogue& epilogue,
                 Rows<float> to) {
  store_at_width(sums, rows, columns, epilogue, to);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void round_rows(Rows<const float> from, Rows<std::uint16_t> to, int64_t rows, int64_t columns) {
  static const auto kernel =
      has_bfloat16() ? SARDONYX_DISPATCH(round_each<true>) : SARDONYX_DISPATCH(round_each<false>);
  kernel(from, to, rows, columns);
}

void round_panel(Rows<const float> from, int64_t rows, std::uint16_t* to, std::uint16_t* low_halves) {
  static const auto kernel = SARDONYX_DISPATCH(round_pairs);
  kernel(from, rows, to, low_halves);
}

void split_rows(Rows<const float> from, int64_t rows, int64_t k, int64_t block_size, Rows<std::uint16_t> to) {
  static const auto kernel = SARDONYX_DISPATCH(split_each);
  kernel(from, rows, k, block_size, to);
}

void add_scaled(Rows<const float> sums, int64_t rows, const float* scales, float* totals) {
  static const auto kernel = SARDONYX_DISPATCH(add_products);
  kernel(sums, rows, scales, totals);
}

void store_sums(Rows<const float> sums, int64_t rows, int64_t columns, const TileEpilogue& epilogue,
                Rows<float> to) {
  static const auto kernel = SARDONYX_DISPATCH(store_panel);
  kernel(sums, rows, columns, epilogue, to);
}

}  // namespace sardonyx::onednn::simd
#endif
