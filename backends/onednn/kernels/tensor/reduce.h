#pragma once

#include <type_traits>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

enum class Reduction { Sum, Max, Min, Product, SumOfSquares };

/// Rows in a grid, such as the pixels under a pooling window.
template <class Element>
struct RowGrid {
  const Element* first;
  int64_t outer_count;
  int64_t outer_stride;
  int64_t inner_count;
  int64_t inner_stride;
};

// These two are for float32, float64, int32 and int64, and for the extremes of bytes. They keep NaN. Integers
// wrap, and are not divided. Only float64 has products.
// A sum of squares is from float32 to float64, in whose range the squares lie.

/// Reduces all the grid's rows to one, column by column, and divides that by `divisor`.
template <class T, class From = T>
void reduce_across_rows(Reduction reduction, const RowGrid<From>& grid, int64_t columns,
                        std::type_identity_t<T> divisor, T* to);

/// Reduces each row to one number, and divides that by `divisor`.
template <class T, class From = T>
void reduce_along_rows(Reduction reduction, std::type_identity_t<Rows<const From>> from, int64_t rows,
                       int64_t columns, std::type_identity_t<T> divisor, T* to);

bool all_finite(Rows<const float> from, int64_t rows, int64_t columns);

/// For each column, the sum of its differences from the first row, and the sum of their squares.
void sum_deviations(Rows<const float> from, int64_t rows, int64_t columns, float* sums, float* squares);

}  // namespace sardonyx::onednn::simd
