#pragma once

namespace sardonyx::ops {

/// Which operand of a product.
enum class Side { Left, Right };

/// `alpha * A * B + beta * C`, where C is optional, repeats to fill the result, and is not read if `beta` is
/// 0.
struct Gemm {
  float alpha;
  float beta;
  bool transpose_a;
  bool transpose_b;
};

}  // namespace sardonyx::ops
