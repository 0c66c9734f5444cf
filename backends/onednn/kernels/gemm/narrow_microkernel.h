// Weights of 16 or 8 bits for float32 arithmetic. They are laid out in panels as floats would be.
#pragma once

#include "backends/onednn/kernels/target.h"
#include "sardonyx/element_type.h"

namespace sardonyx::onednn::simd {

/// Rows of `width`, which is whole vectors.
struct NarrowPanel {
  const std::byte* data;
  /// float16, bfloat16, int8 or uint8.
  ElementType type;
  int64_t width;
  /// For each column, of the integers alone.
  const float* scales = nullptr;
  const float* zero_points = nullptr;
};

/// Makes some of its rows a panel of floats.
void expand_panel(const NarrowPanel& panel, int64_t first_k, int64_t k, float* to);

/// Stores `width` sums.
void multiply_row(const float* row, int64_t k, const NarrowPanel& panel, float* to);

}  // namespace sardonyx::onednn::simd
