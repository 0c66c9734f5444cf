// The matrix product behind MatMul, Gemm, the convolutions, Einsum, and the recurrent and attention kernels.
//
// Each sum starts from zero and adds its terms in order of depth, so the result has the bits of three plain
// loops, on any number of threads. Integers wrap.
//
//   std::vector<double> y(2 * 4);
//   multiply_add<double>({.rows = 2, .depth = 3, .columns = 4}, {x}, {.values = w, .transposed = true}, y);
#pragma once

#include <span>

#include "core/convert.h"
#include "core/function_ref.h"

namespace sardonyx::reference {

/// `count` separate products of [rows, depth] by [depth, columns].
struct ProductSizes {
  int64_t count = 1;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

/// `count` matrices in row-major order, one after another.
template <ComputeType T>
struct Matrices {
  std::span<const T> values;
  /// What is stored is each matrix's transpose.
  bool transposed = false;
};

/// Adds the products to `result`, which is [count, rows, columns].
template <ComputeType T>
void multiply_add(const ProductSizes& sizes, Matrices<T> left, Matrices<T> right, std::span<T> result);

/// Where a stretch of one row begins.
struct MatrixPosition {
  int64_t matrix;
  int64_t row;
  int64_t column;

  /// Among row-major matrices of the given size.
  int64_t offset(int64_t rows, int64_t columns) const { return (matrix * rows + row) * columns + column; }
};

/// Fills or receives a stretch of one row. It is called from several threads at once.
template <ComputeType T>
using RowAccess = FunctionRef<void(const MatrixPosition&, std::span<T>)>;

/// An operand that is read a block at a time, so that it never has to exist as a whole in the compute type.
template <ComputeType T>
struct Factor {
  RowAccess<T> read;
  /// `read` gives the rows of the operand's transpose.
  bool transposed = false;
};

/// Reads a tensor that holds matrices of the given size.
template <ComputeType T>
auto row_reader(const Tensor& tensor, int64_t rows, int64_t columns) {
  return [&tensor, rows, columns](const MatrixPosition& at, std::span<T> to) {
    widen(tensor, at.offset(rows, columns), to);
  };
}

/// Hands each element of the products to `write` once, in stretches that it may change.
template <ComputeType T>
void multiply(const ProductSizes& sizes, Factor<T> left, Factor<T> right, RowAccess<T> write);

/// `sum + a * b`, in which signed integers wrap.
template <ComputeType T>
T add_product(T sum, T a, T b) {
  if constexpr (std::same_as<T, int64_t>) {
    return static_cast<T>(add_product<uint64_t>(sum, a, b));
  } else {
    return sum + a * b;
  }
}

}  // namespace sardonyx::reference
