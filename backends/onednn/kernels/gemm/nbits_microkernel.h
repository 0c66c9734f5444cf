// Products with weights of 2, 4 or 8 bits, which stay packed. A word of 32 bits holds some neighbours along
// the depth of one column, and words are laid out in panels as floats would be.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// Some whole blocks of one panel. All rows are `width` wide, which is whole vectors.
struct BitPanel {
  const std::uint32_t* words;
  /// A row for each block.
  const float* scales;
  /// Null for the middle of the range.
  const float* zero_points;
  int64_t width;
  int64_t blocks;
  int64_t block_size;
  int bits;
};

/// Makes it a panel of floats.
void expand_panel(const BitPanel& panel, float* to);

/// A row as `multiply_row` takes it.
struct PreparedRow {
  /// Whole blocks. Each element is divided by the place that its weight has in the word, to spare a shift.
  float* elements;
  /// Of each block.
  float* sums;
};

void prepare_row(const float* row, int64_t depth, int64_t block_size, int bits, const PreparedRow& to);

/// Stores `width` sums.
void multiply_row(const PreparedRow& row, const BitPanel& panel, float* to);

}  // namespace sardonyx::onednn::simd
