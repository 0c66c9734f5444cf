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

/// Applied to the accumulators before the store: `clamp(accumulator + bias + residual, low, high)`.
struct TileEpilogue {
  /// One for each column, or null.
  const float* bias = nullptr;
  /// It may be the memory that the result goes to.
  Rows<const float> residual{};
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool clamps() const { return low != TileEpilogue().low || high != TileEpilogue().high; }
  TileEpilogue from(int64_t row, int64_t column) const {
    return {bias != nullptr ? bias + column : nullptr,
            residual.data != nullptr ? residual.from(row, column) : residual, low, high};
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

/// Without VNNI, the sum of two neighbouring products of bytes saturates at 16 bits. So where a vector of a
/// panel has two weights whose sum is beyond 128, half of it is moved here.
struct ExcessWeights {
  /// The entries of the panel's vector `v` are from `starts[v]` up to `starts[v + 1]`.
  const std::int32_t* starts = nullptr;
  /// Where along K each entry's group starts.
  const std::int32_t* positions = nullptr;
  const std::int8_t* vectors = nullptr;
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
  /// Every record but float32's stores these as they are, in place of `c` and its epilogue.
  Rows<typename Record::Accumulator> accumulators{};
  ExcessWeights excess{};
};

struct Float32Gemm {
  using A = float;
  using B = float;
  using Accumulator = float;
  /// So many neighbours along K lie side by side in a panel. K is padded to whole groups with zeros in B.
  static constexpr int kGroup = 1;
  static void multiply(const PanelProduct<Float32Gemm>& product);
};

/// Its panels have as many columns as float32's, and so twice the vectors.
struct Float64Gemm {
  using A = double;
  using B = double;
  using Accumulator = double;
  static constexpr int kGroup = 1;
  static void multiply(const PanelProduct<Float64Gemm>& product);
};

/// Exact on any CPU. oneDNN's own int8 kernels saturate where there is no VNNI.
struct Int8Gemm {
  using A = std::uint8_t;
  using B = std::int8_t;
  using Accumulator = std::int32_t;
  static constexpr int kGroup = 4;
  /// With VNNI, unless there is an `excess`.
  static void multiply(const PanelProduct<Int8Gemm>& product);
};

/// The sums wrap around.
struct Int16Gemm {
  using A = std::int16_t;
  using B = std::int16_t;
  using Accumulator = std::int32_t;
  static constexpr int kGroup = 2;
  static void multiply(const PanelProduct<Int16Gemm>& product);
};

/// The operands are the upper halves of floats.
struct BFloat16Gemm {
  using A = std::uint16_t;
  using B = std::uint16_t;
  using Accumulator = float;
  static constexpr int kGroup = 2;
  static void multiply(const PanelProduct<BFloat16Gemm>& product);
};

}  // namespace sardonyx::onednn::simd
