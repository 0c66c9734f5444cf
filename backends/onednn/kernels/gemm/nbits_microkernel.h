// Products with weights of 2, 4 or 8 bits, which stay packed. A word of 32 bits holds some neighbours along
// the depth of one column, and words are laid out in panels as floats would be.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// All rows are `width` wide, which is whole vectors.
struct BitPanel {
  const std::uint32_t* words;
  /// A row for each block. Null to expand the codes without them.
  const float* scales;
  /// Null for the middle of the range.
  const float* zero_points;
  /// Null, or what the 16 codes of 4 bits stand for. Then there are no zero points.
  const float* codebook;
  int64_t width;
  int64_t block_size;
  int bits;
};

/// Makes some of its rows a panel of floats. `first_k` is a multiple of 16, and `k` is rounded up to one.
void expand_panel(const BitPanel& panel, int64_t first_k, int64_t k, float* to);

/// Stores `width` sums.
void multiply_row(const float* row, int64_t k, const BitPanel& panel, float* to);

/// Rows that are rounded to int8, with a scale for each block of the weights.
struct QuantizedRows {
  /// Whole blocks. Of each eight, the even ones come first, as the low halves of a word's bytes do.
  Rows<std::int8_t> elements;
  /// For each block, its scale and then its sum.
  Rows<float> statistics;
  int64_t blocks;
};

/// Returns false if an element is not finite, or too large to be summed.
bool quantize_blocks(Rows<const float> from, int64_t rows, int64_t k, int64_t block_size,
                     const QuantizedRows& to);

/// For 4 bits without a codebook. Stores `width` sums for each row.
void multiply_quantized(const QuantizedRows& a, int64_t rows, const BitPanel& panel, Rows<float> to);

}  // namespace sardonyx::onednn::simd
