#include "backends/onednn/kernels/tensor/movement.h"

#include <algorithm>
#include <cstring>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/tensor/movement.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

void copy(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t at, auto lanes)
                                 HWY_ATTR { lanes.store(lanes.load(from.row(row) + at), to.row(row) + at); });
  }
}

// Interleaving the two halves of a square's rows, once for each bit of the lane index, transposes it.
template <class Lanes>
HWY_INLINE void transpose_square(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns,
                                 Lanes read, Lanes write) {
  Vector square[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) square[i] = i < rows ? read.load(from.row(i)) : hn::Zero(kTag);
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Vector mixed[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kTag, square[i], square[i + kLanes / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(kTag, square[i], square[i + kLanes / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) square[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i < columns) write.store(square[i], to.row(i));
  }
}

// Colour planes to pixels, which nearly every image model starts with.
void interleave_three(Rows<const float> from, float* to, int64_t columns) {
  int64_t at = 0;
  for (; at + kLanes <= columns; at += kLanes) {
    hn::StoreInterleaved3(load(from.row(0) + at), load(from.row(1) + at), load(from.row(2) + at), kTag,
                          to + 3 * at);
  }
  for (; at < columns; ++at) {
    for (int plane = 0; plane < 3; ++plane)
      std::memcpy(to + 3 * at + plane, from.row(plane) + at, sizeof(float));
  }
}

void transpose_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  if (rows == 3 && to.stride == 3) return interleave_three(from, to.data, columns);
  // Bands keep the pages that are being read and written few.
  constexpr int64_t kBand = 64;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      for (int64_t row = band; row < std::min(band + kBand, rows); row += kLanes) {
        const auto height = std::min<std::size_t>(rows - row, kLanes);
        const auto width = std::min<std::size_t>(columns - column, kLanes);
        if (height == kLanes && width == kLanes) {
          transpose_square(from.from(row, column), to.from(column, row), kLanes, kLanes, AllLanes{},
                           AllLanes{});
        } else {
          transpose_square(from.from(row, column), to.from(column, row), height, width, FirstLanes{width},
                           FirstLanes{height});
        }
      }
    }
  }
}

template <class Half>
void widen_as(Rows<const std::uint16_t> from, Rows<float> to, int64_t rows, int64_t columns) {
  constexpr hn::Rebind<std::uint16_t, decltype(kTag)> kBits;
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      const auto bits = hn::LoadN(kBits, from.row(row) + at, columns - at);
      lanes.store(hn::PromoteTo(kTag, hn::BitCast(hn::Rebind<Half, decltype(kTag)>(), bits)),
                  to.row(row) + at);
    });
  }
}

void widen_halves(Rows<const std::uint16_t> from, bool is_bfloat16, Rows<float> to, int64_t rows,
                  int64_t columns) {
  if (is_bfloat16) return widen_as<hwy::bfloat16_t>(from, to, rows, columns);
  if (HWY_TARGET <= HWY_AVX2) return widen_as<hwy::float16_t>(from, to, rows, columns);
  // Without F16C the vector form does not keep infinities and NaN.
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < columns; ++i)
      to.row(row)[i] = hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(from.row(row)[i]));
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void copy_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(copy);
  kernel(from, to, rows, columns);
}

void transpose(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(transpose_rows);
  kernel(from, to, rows, columns);
}

void widen_rows(Rows<const std::uint16_t> from, bool is_bfloat16, Rows<float> to, int64_t rows,
                int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(widen_halves);
  kernel(from, is_bfloat16, to, rows, columns);
}

}  // namespace sardonyx::onednn::simd
#endif
