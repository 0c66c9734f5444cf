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

using std::uint16_t;
using std::uint8_t;

void copy(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t at, auto lanes)
                                 HWY_ATTR { lanes.store(lanes.load(from.row(row) + at), to.row(row) + at); });
  }
}

// With the widest vectors that fit in a row. The last one overlaps the one before.
template <int Width>
void copy_in_pieces(Rows<const uint8_t> from, Rows<uint8_t> to, int64_t rows, int64_t columns, uint8_t flip) {
  if constexpr (Width > 1) {
    if (columns < Width) return copy_in_pieces<Width / 2>(from, to, rows, columns, flip);
  }
  constexpr hn::CappedTag<uint8_t, Width> kBytes;
  const auto bits = hn::Set(kBytes, flip);
  for (int64_t row = 0; row < rows; ++row) {
    const auto move = [&](int64_t at) HWY_ATTR {
      hn::StoreU(hn::Xor(hn::LoadU(kBytes, from.row(row) + at), bits), kBytes, to.row(row) + at);
    };
    for (int64_t at = 0; at + Width < columns; at += Width) move(at);
    move(columns - Width);
  }
}

void copy_bytes(Rows<const uint8_t> from, Rows<uint8_t> to, int64_t rows, int64_t columns, uint8_t flip) {
  if (from.stride == columns && to.stride == columns) columns *= std::exchange(rows, 1);
  if (columns > 0) copy_in_pieces<4 * kLanes>(from, to, rows, columns, flip);
}

// A square of narrow elements as wide as a vector would not fit in the registers.
template <class T>
using SquareTag = std::conditional_t<sizeof(T) == 4, hn::ScalableTag<T>, hn::Full128<T>>;

// Interleaving the two halves of a square's rows, once for each bit of the lane index, transposes it.
template <bool IsWhole, class T>
HWY_INLINE void transpose_square(Rows<const T> from, Rows<T> to, int64_t rows, int64_t columns) {
  constexpr SquareTag<T> kRow;
  constexpr int kSide = hn::MaxLanes(kRow);
  hn::Vec<SquareTag<T>> square[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    square[i] = IsWhole    ? hn::LoadU(kRow, from.row(i))
                : i < rows ? hn::LoadN(kRow, from.row(i), columns)
                           : hn::Zero(kRow);
  }
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<SquareTag<T>> mixed[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kRow, square[i], square[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(kRow, square[i], square[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) square[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    if (IsWhole) hn::StoreU(square[i], kRow, to.row(i));
    if (!IsWhole && i < columns) hn::StoreN(square[i], kRow, to.row(i), rows);
  }
}

// Colour planes to pixels, which nearly every image model starts with.
template <class T>
void interleave_three(Rows<const T> from, T* to, int64_t columns) {
  constexpr hn::ScalableTag<T> kPlane;
  constexpr int64_t kWidth = hn::MaxLanes(kPlane);
  int64_t at = 0;
  for (; at + kWidth <= columns; at += kWidth) {
    hn::StoreInterleaved3(hn::LoadU(kPlane, from.row(0) + at), hn::LoadU(kPlane, from.row(1) + at),
                          hn::LoadU(kPlane, from.row(2) + at), kPlane, to + 3 * at);
  }
  for (; at < columns; ++at) {
    for (int plane = 0; plane < 3; ++plane) std::memcpy(to + 3 * at + plane, from.row(plane) + at, sizeof(T));
  }
}

template <class T>
void deinterleave_three(const T* from, Rows<T> to, int64_t rows) {
  constexpr hn::ScalableTag<T> kPlane;
  constexpr int64_t kWidth = hn::MaxLanes(kPlane);
  int64_t at = 0;
  for (; at + kWidth <= rows; at += kWidth) {
    hn::Vec<decltype(kPlane)> planes[3];
    hn::LoadInterleaved3(kPlane, from + 3 * at, planes[0], planes[1], planes[2]);
    for (int plane = 0; plane < 3; ++plane) hn::StoreU(planes[plane], kPlane, to.row(plane) + at);
  }
  for (; at < rows; ++at) {
    for (int plane = 0; plane < 3; ++plane) std::memcpy(to.row(plane) + at, from + 3 * at + plane, sizeof(T));
  }
}

template <class T>
void transpose_rows(Rows<const T> from, Rows<T> to, int64_t rows, int64_t columns) {
  if (columns == 3 && from.stride == 3) return deinterleave_three(from.data, to, rows);
  if (rows == 3 && to.stride == 3) return interleave_three(from, to.data, columns);
  constexpr int64_t kSide = hn::MaxLanes(SquareTag<T>());
  // Bands keep the pages that are being read and written few.
  constexpr int64_t kBand = 64;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t column = 0; column < columns; column += kSide) {
      for (int64_t row = band; row < std::min(band + kBand, rows); row += kSide) {
        const int64_t height = std::min(rows - row, kSide), width = std::min(columns - column, kSide);
        if (height == kSide && width == kSide) {
          transpose_square<true>(from.from(row, column), to.from(column, row), kSide, kSide);
        } else {
          transpose_square<false>(from.from(row, column), to.from(column, row), height, width);
        }
      }
    }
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

void copy_rows(Rows<const std::uint16_t> from, Rows<std::uint16_t> to, int64_t rows, int64_t columns) {
  copy_rows(from.as<const std::uint8_t>(), to.as<std::uint8_t>(), rows, 2 * columns);
}

void copy_rows(Rows<const std::uint8_t> from, Rows<std::uint8_t> to, int64_t rows, int64_t columns,
               std::uint8_t flip) {
  static const auto kernel = SARDONYX_DISPATCH(copy_bytes);
  kernel(from, to, rows, columns, flip);
}

void transpose(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(transpose_rows<float>);
  kernel(from, to, rows, columns);
}

void transpose(Rows<const std::uint16_t> from, Rows<std::uint16_t> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(transpose_rows<std::uint16_t>);
  kernel(from, to, rows, columns);
}

void transpose(Rows<const std::uint8_t> from, Rows<std::uint8_t> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(transpose_rows<std::uint8_t>);
  kernel(from, to, rows, columns);
}

}  // namespace sardonyx::onednn::simd
#endif
