#pragma once

namespace sardonyx {
class Port;
class ShapeContext;
}  // namespace sardonyx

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
  /// From opset 29 A may be a vector, or have leading axes. `transpose_a` swaps its last two, if it has two.
  bool takes_any_rank;
};

/// Each row of the input times those of the stacked matrices that its indices select, as a mixture of experts
/// needs.
struct GroupedMatMul {
  bool transpose_b;
};

/// The shape rule of MatMul, for these two of the node's inputs.
void unify_product(ShapeContext& node, Port left, Port right);

}  // namespace sardonyx::ops
