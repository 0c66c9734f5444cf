#pragma once

#include "backends/onednn/planning/post_op_chain.h"
#include "core/indexing/broadcast.h"
#include "core/indexing/matmul_shape.h"

namespace sardonyx::onednn {

/// A MatMul or a Gemm with its sizes resolved.
struct Product {
  ValueId left;
  ValueId right;
  bool left_is_transposed = false;
  bool right_is_transposed = false;
  MatMulShape shape;
  /// Gemm's alpha and C.
  Stage anchor;
};

/// Which of each operand's matrices the product with some number in the batch takes.
class MatrixPicker {
 public:
  explicit MatrixPicker(const MatMulShape& shape)
      : batch_(shape.batch),
        left_(broadcast_strides(shape.left_batch, batch_)),
        right_(broadcast_strides(shape.right_batch, batch_)) {}

  int64_t left(int64_t index) const { return pick(index, left_); }
  int64_t right(int64_t index) const { return pick(index, right_); }

 private:
  int64_t pick(int64_t index, const Shape& strides) const {
    int64_t matrix = 0;
    for (auto axis = std::ssize(batch_) - 1; axis >= 0; index /= batch_[axis--])
      matrix += index % batch_[axis] * strides[axis];
    return matrix;
  }

  Shape batch_, left_, right_;
};

}  // namespace sardonyx::onednn
