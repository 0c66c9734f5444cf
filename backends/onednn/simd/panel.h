// The innermost loops of a matrix product: some rows of the left operand times one panel of the right.
// A panel is a few vectors wide and stored row after row, so that it is read in order.
#pragma once

#include <limits>

#include "backends/onednn/simd/target.h"

namespace sardonyx::onednn::simd {

/// A whole panel is multiplied by this many rows at a time.
inline constexpr int kTileRows = 6;

/// The most vectors that a panel is wide.
int max_panel_vectors();

/// What is done to sums while they are still in registers: `clamp(sum + bias + addend, low, high)`.
struct Finish {
  /// One for each column, or null.
  const float* bias = nullptr;
  /// It may be the memory that the result goes to.
  Rows<const float> addend{};
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool clamps() const { return low != Finish().low || high != Finish().high; }
  Finish from(int64_t row, int64_t column) const {
    return {bias != nullptr ? bias + column : nullptr,
            addend.data != nullptr ? addend.from(row, column) : addend, low, high};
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
  Finish finish;
  /// Memory that will be needed next. It is fetched bit by bit, hidden behind the arithmetic.
  const float* upcoming;
  int64_t upcoming_floats;
};

void multiply_panel(const PanelProduct& product);

}  // namespace sardonyx::onednn::simd
