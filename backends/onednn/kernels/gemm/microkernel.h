// The innermost loops of C = A B: some rows of A times one panel of B. A panel is a few vectors wide and
// stored row after row, so that it is read in order.
//
// Each kind of product is a record, which gives its types, how B is packed, and its microkernel.
#pragma once

#include <cstdint>
#include <limits>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// A whole panel is multiplied by this many rows at a time.
inline constexpr int kTileRows = 6;

/// The most vectors that a panel is wide.
int max_panel_vectors();
/// The most floats that it is wide with any instruction set.
inline constexpr int kWidestPanel = 64;

/// Applied to the accumulators before the store: `clamp(accumulator * scale + bias + residual, low, high)`.
struct TileEpilogue {
  /// One for each column, or null.
  const float* bias = nullptr;
  /// It may be the memory that the result goes to.
  Rows<const float> residual{};
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// One for each column. Only integer accumulators have them, and must.
  const float* scales = nullptr;

  bool clamps() const { return low != TileEpilogue().low || high != TileEpilogue().high; }
  TileEpilogue from(int64_t row, int64_t column) const {
    return {bias != nullptr ? bias + column : nullptr,
            residual.data != nullptr ? residual.from(row, column) : residual, low, high,
            scales != nullptr ? scales + column : nullptr};
  }
  /// For a part of K. The later ones add to the `result` that the earlier ones stored.
  TileEpilogue of_part(Rows<const float> result, bool is_first, bool is_last) const {
    TileEpilogue part = is_last ? *this : TileEpilogue{bias, residual};
    if (!is_first) {
      part.bias = nullptr;
      part.residual = result;
    }
    return part;
  }
};

template <class Record>
struct PanelProduct {
  Rows<const typename Record::A> a;
  /// `k` rows of `n` rounded up to whole vectors.
  const Record::B* b;
  Rows<float> c;
  int64_t m;
  int64_t k;
  int64_t n;
  TileEpilogue epilogue;
  /// Memory that will be needed next. It is fetched bit by bit, hidden behind the arithmetic.
  const void* prefetch;
  int64_t prefetch_bytes;
  /// If set, these get the accumulators as they are, in place of `c` and its epilogue.
  Rows<typename Record::Accumulator> accumulators{};
};

struct Float32Gemm {
  using A = float;
  using B = float;
  using Accumulator = float;
  /// So many neighbours along K lie side by side in a panel. K is padded to whole groups with zeros in B.
  static constexpr int kGroup = 1;
  static void multiply(const PanelProduct<Float32Gemm>& product);
};

/// For 8-bit operands. Without their zero points they need 9 bits, and then the sums are exact on any CPU.
/// oneDNN's own int8 kernels saturate where there is no VNNI.
struct Int8Gemm {
  using A = std::int16_t;
  using B = std::int16_t;
  using Accumulator = std::int32_t;
  static constexpr int kGroup = 2;
  static void multiply(const PanelProduct<Int8Gemm>& product);
};

}  // namespace sardonyx::onednn::simd
