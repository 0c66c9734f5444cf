#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// What happens to an element `x`, given the operand's element `y` and the parameters.
enum class ElementOp {
  // With an operand.
  Load,  // y
  Add,
  Sub,
  SubFrom,  // y - x
  Mul,
  Div,
  DivInto,  // y / x
  Min,
  Max,
  Pow,
  PRelu,    // x < 0 ? x * y : x
  PReluOf,  // y < 0 ? y * x : y
  // Without.
  Abs,
  Square,
  Cube,
  Sqrt,
  HalfPower,  // as Sqrt, but for -0 and -infinity
  Floor,
  Ceil,
  Round,
  Log,
  Sin,
  Cos,
  Asin,
  Acos,
  Atan,
  Softplus,
  Softsign,
  Mish,
  Exp,
  Erf,
  Tanh,
  Sigmoid,
  Clip,         // between alpha and beta
  Elu,          // x < 0 ? alpha * (e^x - 1) : x
  Celu,         // x < 0 ? alpha * (e^(x / alpha) - 1) : x, for a positive alpha
  Threshold,    // x > alpha ? x : 0
  HardSigmoid,  // alpha * x + beta, clipped to [0, 1]
  HardSwish,    // x times that
  Swish,        // x * sigmoid(alpha * x)
  GeluErf,
  GeluTanh,
  // To the nearest of the 256 multiples of alpha that start at beta * alpha. NaN is quantised to 0, which is
  // the first of them, or the 129th if they are signed.
  FakeQuantizeUnsigned,
  FakeQuantizeSigned,
};

constexpr bool has_operand(ElementOp op) { return op <= ElementOp::PReluOf; }

struct ElementStep {
  ElementOp op;
  float alpha = 0;
  float beta = 0;
};

struct BroadcastRows {
  Rows<const float> rows{};
  /// Each row is one number, repeated.
  bool is_repeated = false;
};

/// NaN and infinities come out as they do from the reference backend. `to` may be `from`.
void apply(const ElementStep& step, Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns,
           const BroadcastRows& operand);

/// In place.
inline void apply(const ElementStep& step, Rows<float> block, int64_t rows, int64_t columns,
                  const BroadcastRows& operand) {
  apply(step, block, block, rows, columns, operand);
}

}  // namespace sardonyx::onednn::simd
