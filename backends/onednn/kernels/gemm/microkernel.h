// The innermost loops of a matrix product: some rows of the left operand times one panel of the right.
// A panel is a few vectors wide and stored row after row, so that it is read in order.
#pragma once

#include <limits>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// A whole panel is multiplied by this many rows at a time.
inline constexpr int kTileRows = 6;

/// The most vectors that a panel is wide.
int max_panel_vectors();
/// The most floats that it is wide with any instruction set.
inline constexpr int kWidestPanel = 64;

/// What is done to sums while they are still in registers: `clamp(sum + bias + residual, low, high)`.
struct TileEpilogue {
  /// One for each column, or null.
  const float* bias = nullptr;
  /// It may be the memory that the result goes to.
  Rows<const float> residual{};
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// Only for sums of integers, which first become floats and are multiplied by these, one for each column.
  /// Without them they are stored as int32, and the rest must be unset.
  const float* scales = nullptr;

  bool clamps() const { return low != TileEpilogue().low || high != TileEpilogue().high; }
  TileEpilogue from(int64_t row, int64_t column) const {
    return {bias != nullptr ? bias + column : nullptr,
            residual.data != nullptr ? residual.from(row, column) : residual, low, high,
            scales != nullptr ? scales + column : nullptr};
  }
  /// For a part of the depth. The later ones add to the `result` that the earlier ones stored.
  TileEpilogue of_part(Rows<const float> result, bool is_first, bool is_last) const {
    TileEpilogue part = is_last ? *this : TileEpilogue{bias, residual};
    if (!is_first) {
      part.bias = nullptr;
      part.residual = result;
    }
    return part;
  }
};

struct PanelProduct {
  Rows<const float> left;
  /// `depth` rows of `columns` rounded up to whole vectors.
  const float* panel;
  Rows<float> result;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  TileEpilogue finish;
  /// Memory that will be needed next. It is fetched bit by bit, hidden behind the arithmetic.
  const float* prefetch;
  int64_t prefetch_floats;
};

void multiply_panel(const PanelProduct& product);
/// Each float of both operands is really two int16, neighbours along the depth. The sums are exact.
void multiply_integer_panel(const PanelProduct& product);

}  // namespace sardonyx::onednn::simd
