#pragma once

#include "backends/onednn/planning/post_op_chain.h"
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

}  // namespace sardonyx::onednn
