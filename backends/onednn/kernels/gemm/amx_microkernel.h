// A `PanelProduct` on Intel's AMX, which has eight registers of 16 rows by 64 bytes. Four hold a square of 32
// by 32 accumulators, two hold rows of A, and two hold groups of B just as a panel has them.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>

#include "backends/onednn/kernels/gemm/microkernel.h"

namespace sardonyx::onednn::amx {

using std::int64_t;

inline constexpr int64_t kTileSide = 16;
inline constexpr int64_t kRowBytes = 64;

/// The instructions themselves. The tests have the same in plain code.
struct Tiles {
  static void configure() {
    static constexpr struct alignas(64) {
      std::array<std::uint8_t, 16> palette{1};
      std::array<std::uint16_t, 16> row_bytes{64, 64, 64, 64, 64, 64, 64, 64};
      std::array<std::uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
    } kConfiguration;
    asm volatile("ldtilecfg %0" ::"m"(kConfiguration));
  }

  /// Or every switch of threads would save them.
  static void release() { asm volatile("tilerelease"); }

  template <int Tile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" ::"i"(Tile));
  }

  template <int Tile>
  static void load(const void* from, int64_t stride_bytes) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0" ::"i"(Tile), "r"(from), "r"(stride_bytes) : "memory");
  }

  /// For what is not worth its place in the first-level cache.
  template <int Tile>
  static void stream(const void* from, int64_t stride_bytes) {
    asm volatile("tileloaddt1 (%1,%2,1), %%tmm%c0" ::"i"(Tile), "r"(from), "r"(stride_bytes) : "memory");
  }

  template <int Tile>
  static void store(void* to, int64_t stride_bytes) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)" ::"i"(Tile), "r"(to), "r"(stride_bytes) : "memory");
  }

  template <class Record, int C, int A, int B>
  static void multiply_add() {
    // NOLINTNEXTLINE(bugprone-branch-clone): the check does not read assembly.
    if constexpr (std::same_as<Record, simd::Int8Gemm>) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(C), "i"(A), "i"(B));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(C), "i"(A), "i"(B));
    }
  }
};

/// A may be the sum of several `Terms`, which lie `product.k` apart in its rows.
template <class Unit, class Record, int Terms = 1>
class Microkernel {
 public:
  /// Takes K in whole rows of a tile. It reads A, and writes the accumulators, in whole tiles.
  static void multiply(const simd::PanelProduct<Record>& product) {
    Microkernel kernel(product);
    for (int64_t row = 0; row < product.m; row += 2 * kTileSide) {
      for (int64_t column = 0; column < product.n; column += 2 * kTileSide) {
        const bool is_wide = product.n - column > kTileSide;
        if (product.m - row > kTileSide) {
          is_wide ? kernel.square<true, true>(row, column) : kernel.square<true, false>(row, column);
        } else {
          is_wide ? kernel.square<false, true>(row, column) : kernel.square<false, false>(row, column);
        }
      }
    }
  }

 private:
  static constexpr int64_t kDepth = kRowBytes / sizeof(typename Record::A);

  static int64_t squares(int64_t size) { return (size + 2 * kTileSide - 1) / (2 * kTileSide); }

  explicit Microkernel(const simd::PanelProduct<Record>& product)
      : product_(product),
        b_columns_((product.n + kTileSide - 1) / kTileSide * kTileSide),
        prefetch_(static_cast<const char*>(product.prefetch)) {
    const int64_t steps = squares(product.m) * squares(product.n) * (product.k / kDepth);
    prefetch_lines_ = (product.prefetch_bytes / kRowBytes + steps - 1) / steps;
  }

  template <bool IsTall, bool IsWide>
  void square(int64_t row, int64_t column) {
    const int64_t a_stride = product_.a.stride * sizeof(typename Record::A), b_stride = b_columns_ * 4;
    const auto *upper = product_.a.row(row), *lower = product_.a.row(row + (IsTall ? kTileSide : 0));
    const auto* b = product_.b + column * Record::kGroup;
    const char* prefetch = prefetch_;
    Unit::template zero<0>();
    if (IsWide) Unit::template zero<1>();
    if (IsTall) Unit::template zero<2>();
    if (IsTall && IsWide) Unit::template zero<3>();
    for (int64_t k = 0; k < product_.k; k += kDepth, b += kDepth * b_columns_) {
#pragma GCC unroll 3
      for (int term = 0; term < Terms; ++term) {
        Unit::template load<4>(upper + term * product_.k + k, a_stride);
        if (term == 0) Unit::template stream<6>(b, b_stride);
        Unit::template multiply_add<Record, 0, 4, 6>();
        if (term == 0 && IsWide) Unit::template stream<7>(b + kTileSide * Record::kGroup, b_stride);
        if (IsWide) Unit::template multiply_add<Record, 1, 4, 7>();
        if (IsTall) Unit::template load<5>(lower + term * product_.k + k, a_stride);
        if (IsTall) Unit::template multiply_add<Record, 2, 5, 6>();
        if (IsTall && IsWide) Unit::template multiply_add<Record, 3, 5, 7>();
      }
      for (int64_t line = 0; line < prefetch_lines_; ++line, prefetch += kRowBytes)
        __builtin_prefetch(prefetch, 0, 2);
    }
    prefetch_ = prefetch;
    const auto c = product_.accumulators.from(row, column);
    Unit::template store<0>(c.data, c.stride * 4);
    if (IsWide) Unit::template store<1>(c.data + kTileSide, c.stride * 4);
    if (IsTall) Unit::template store<2>(c.row(kTileSide), c.stride * 4);
    if (IsTall && IsWide) Unit::template store<3>(c.row(kTileSide) + kTileSide, c.stride * 4);
  }

  const simd::PanelProduct<Record> product_;
  int64_t b_columns_;
  const char* prefetch_;
  int64_t prefetch_lines_;
};

}  // namespace sardonyx::onednn::amx
