#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

enum class Reduction { Sum, Max, Min };

/// Rows in a grid, such as the pixels under a pooling window.
template <class Element>
struct RowGrid {
  const Element* first;
  int64_t outer_count;
  int64_t outer_stride;
  int64_t inner_count;
  int64_t inner_stride;
};

/// Reduces all the grid's rows to one, column by column, and divides that by `divisor`. NaN is kept.
void reduce_across_rows(Reduction reduction, const RowGrid<float>& grid, int64_t columns, float divisor,
                        float* to);

/// Reduces each row to one number, and divides that by `divisor`. NaN is kept.
void reduce_along_rows(Reduction reduction, Rows<const float> from, int64_t rows, int64_t columns,
                       float divisor, float* to);

/// For each column, the sum of its differences from the first row, and the sum of their squares.
void sum_deviations(Rows<const float> from, int64_t rows, int64_t columns, float* sums, float* squares);

}  // namespace sardonyx::onednn::simd
