// What kind of product a MatMul is, decided once from its shapes for every backend.
#pragma once

#include "core/shape.h"

namespace sardonyx {

enum class MatMulKind {
  VectorVector,      // [k] x [k]
  MatrixVector,      // [..., m, k] x [k]
  VectorMatrix,      // [k] x [..., k, n]
  SharedRight,       // [..., m, k] x [k, n]: the batch folds into the rows
  EqualBatches,      // [b..., m, k] x [b..., k, n]
  BroadcastBatches,  // [2, 1, m, k] x [3, k, n]
};

/// Any MatMul as products of [rows, depth] by [depth, columns], one for each position in `batch`.
struct MatMulShape {
  MatMulKind kind;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  /// Empty when the right operand is one matrix or vector, since the left one's batch is then part of `rows`.
  Shape batch;
  /// These broadcast to `batch` and have its rank.
  Shape left_batch;
  Shape right_batch;
  Shape result;
};

/// Throws, with both shapes, when they cannot be multiplied.
MatMulShape classify_matmul(ShapeView left, ShapeView right);

}  // namespace sardonyx
