#include "backends/onednn/kernels/elementwise/elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/elementwise/elementwise.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include <hwy/contrib/math/math-inl.h>

#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector is_below_zero(Vector x, Vector then, Vector otherwise) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), then, otherwise);
}

// 1 - erf(x) for x >= 0, within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vector erfc(Vector x) {
  const Vector t = hn::Div(splat(1), hn::MulAdd(x, splat(0.3275911F), splat(1)));
  const Vector sum = polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return hn::Mul(hn::Mul(sum, t), power_of_two(hn::Mul(x, x), -kLog2OfE));
}

// Near 0 the Taylor series keeps the relative error small.
HWY_INLINE Vector erf(Vector x) {
  const Vector series = polynomial(hn::Mul(x, x), -1.F / 1320, 1.F / 216, -1.F / 42, 0.1F, -1.F / 3, 1.F);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.5F)), hn::Mul(hn::Mul(x, splat(1.12837917F)), series),
                        hn::CopySign(hn::Sub(splat(1), erfc(hn::Abs(x))), x));
}

HWY_INLINE Vector gelu_erf(Vector x) {
  const Vector tail = hn::Mul(erfc(hn::Mul(hn::Abs(x), splat(0.70710678F))), splat(0.5F));
  return hn::Mul(x, is_below_zero(x, tail, hn::Sub(splat(1), tail)));
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr float kScale = 2 * 0.79788456F;
  return times_sigmoid(x, hn::Mul(x, polynomial(hn::Mul(x, x), kScale * 0.044715F, kScale)));
}

// Highway's functions are specified on finite numbers only.
template <class Function>
HWY_INLINE Vector within(Vector x, float low, float high, const Function& function) {
  return hn::IfThenElse(hn::IsNaN(x), x, function(clamp(x, splat(low), splat(high))));
}

// alpha x + beta cancels near its root, and alpha (x - root) + rest does not.
struct HardSigmoidLine {
  HardSigmoidLine(float alpha, float beta)
      : slope(alpha),
        root(std::abs(beta) < 1e6F * std::abs(alpha) ? -beta / alpha : 0),
        rest(static_cast<float>(beta + double{alpha} * root)) {}

  HWY_INLINE Vector operator()(Vector x) const {
    return clamp(hn::MulAdd(hn::Sub(x, splat(root)), splat(slope), splat(rest)), splat(0), splat(1));
  }

  float slope;
  float root;
  float rest;
};

HardSigmoidLine hard_swish_gate(float alpha, float beta) {
  HardSigmoidLine gate(alpha, beta);
  if (alpha == 1.F / 6 && beta == 0.5F) gate.rest = 0;  // That is only the rounding of 1/6.
  return gate;
}

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector half_power(Vector x) {
  return hn::IfThenElse(hn::IsInf(x), splat(kInfinity), hn::Abs(hn::Sqrt(x)));
}

// Outside the positive finite numbers, the square root has the same infinity and NaN.
HWY_INLINE Vector logarithm(Vector x) {
  const Vector special = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(hn::Gt(x, splat(0)), hn::IsFinite(x)), hn::Log(kTag, x), special);
}

// Highway's reduction of the angle loses accuracy on large ones, which are rare enough for the C library.
HWY_NOINLINE Vector wave(Vector x, bool is_sine) {
  if (hn::AllTrue(kTag, hn::Lt(hn::Abs(x), splat(10'000))))
    return is_sine ? hn::Sin(kTag, x) : hn::Cos(kTag, x);
  float angles[kLanes];
  store(x, angles);
  for (float& angle : angles) angle = is_sine ? std::sin(angle) : std::cos(angle);
  return load(angles);
}

HWY_INLINE Vector softplus(Vector x) {
  return hn::Add(is_below_zero(x, splat(0), x), hn::Log1p(kTag, exp_of_negative(hn::Neg(hn::Abs(x)))));
}

// tanh(softplus(x)) is n / (n + 2) for n = e^x (e^x + 2). For a positive x both are divided by e^2x.
HWY_INLINE Vector mish(Vector x) {
  const Vector e = exp_of_negative(hn::Neg(hn::Abs(x)));
  const Vector n = is_below_zero(x, hn::Mul(e, hn::Add(e, splat(2))), hn::MulAdd(e, splat(2), splat(1)));
  const Vector rest = is_below_zero(x, splat(2), hn::Mul(hn::Add(e, e), e));
  return hn::Mul(x, hn::Div(n, hn::Add(n, rest)));
}

struct Block {
  Rows<float> data;
  int64_t rows;
  int64_t columns;
  BroadcastRows operand;

  template <class Function>
  HWY_NOINLINE HWY_FLATTEN void map(Function function) const {
    for (int64_t index = 0; index < rows; ++index) {
      float* row = data.row(index);
      float* const end = row + columns;
      // Several at once, since one function is a long chain of instructions that wait for each other.
      for (; row + 4 * kLanes <= end; row += 4 * kLanes) {
        const Vector results[] = {function(load(row)), function(load(row + kLanes)),
                                  function(load(row + 2 * kLanes)), function(load(row + 3 * kLanes))};
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) store(results[i], row + i * kLanes);
      }
      for_each_vector(end - row, [=](int64_t at, auto lanes)
                                     HWY_ATTR { lanes.store(function(lanes.load(row + at)), row + at); });
    }
  }

  template <class Function>
  HWY_NOINLINE void combine(Function function) const {
    for (int64_t index = 0; index < rows; ++index) {
      float* row = data.row(index);
      const float* other = operand.rows.row(index);
      if (operand.is_repeated) {
        for_each_vector(columns, [=, y = *other](int64_t at, auto lanes) HWY_ATTR {
          lanes.store(function(lanes.load(row + at), splat(y)), row + at);
        });
      } else {
        for_each_vector(columns, [=](int64_t at, auto lanes) HWY_ATTR {
          lanes.store(function(lanes.load(row + at), lanes.load(other + at)), row + at);
        });
      }
    }
  }
};

void apply_binary(ElementOp op, const Block& block) {
  using enum ElementOp;
  using V = Vector;
  switch (op) {
    case Add: return block.combine([](V x, V y) HWY_ATTR { return hn::Add(x, y); });
    case Sub: return block.combine([](V x, V y) HWY_ATTR { return hn::Sub(x, y); });
    case SubFrom: return block.combine([](V x, V y) HWY_ATTR { return hn::Sub(y, x); });
    case Mul: return block.combine([](V x, V y) HWY_ATTR { return hn::Mul(x, y); });
    case Div: return block.combine([](V x, V y) HWY_ATTR { return hn::Div(x, y); });
    case DivInto: return block.combine([](V x, V y) HWY_ATTR { return hn::Div(y, x); });
    case Min:
      return block.combine([](V x, V y)
                               HWY_ATTR { return hn::IfThenElse(hn::Or(hn::Lt(x, y), hn::IsNaN(x)), x, y); });
    case Max:
      return block.combine([](V x, V y)
                               HWY_ATTR { return hn::IfThenElse(hn::Or(hn::Gt(x, y), hn::IsNaN(x)), x, y); });
    case PRelu: return block.combine([](V x, V y) HWY_ATTR { return is_below_zero(x, hn::Mul(x, y), x); });
    case PReluOf: return block.combine([](V x, V y) HWY_ATTR { return is_below_zero(y, hn::Mul(x, y), y); });
    default: return block.combine([](V /*x*/, V y) HWY_ATTR { return y; });
  }
}

void apply_unary(const ElementStep& step, const Block& block) {
  using enum ElementOp;
  using V = Vector;
  const float alpha = step.alpha;
  const float beta = step.beta;
  switch (step.op) {
    case Abs: return block.map([](V x) HWY_ATTR { return hn::Abs(x); });
    case Square: return block.map([](V x) HWY_ATTR { return hn::Mul(x, x); });
    case Cube: return block.map([](V x) HWY_ATTR { return hn::Mul(hn::Mul(x, x), x); });
    case Sqrt: return block.map([](V x) HWY_ATTR { return hn::Sqrt(x); });
    case HalfPower: return block.map([](V x) HWY_ATTR { return half_power(x); });
    case Floor: return block.map([](V x) HWY_ATTR { return hn::Floor(x); });
    case Ceil: return block.map([](V x) HWY_ATTR { return hn::Ceil(x); });
    case Log: return block.map([](V x) HWY_ATTR { return logarithm(x); });
    case Sin: return block.map([](V x) HWY_ATTR { return wave(x, true); });
    case Cos: return block.map([](V x) HWY_ATTR { return wave(x, false); });
    case Softplus: return block.map([](V x) HWY_ATTR { return softplus(x); });
    case Mish: return block.map([](V x) HWY_ATTR { return mish(x); });
    case Erf: return block.map([](V x) HWY_ATTR { return erf(x); });
    case Sigmoid: return block.map([](V x) HWY_ATTR { return times_sigmoid(splat(1), x); });
    case Clip: return block.map([=](V x) HWY_ATTR { return clamp(x, splat(alpha), splat(beta)); });
    case HardSigmoid: return block.map(HardSigmoidLine(alpha, beta));
    case HardSwish:
      return block.map([gate = hard_swish_gate(alpha, beta)](V x) HWY_ATTR { return hn::Mul(x, gate(x)); });
    case Swish: return block.map([=](V x) HWY_ATTR { return times_sigmoid(x, hn::Mul(x, splat(alpha))); });
    case FakeQuantizeUnsigned:
    case FakeQuantizeSigned:
      return block.map([=, for_nan = step.op == FakeQuantizeUnsigned ? beta : beta + 128](V x) HWY_ATTR {
        const V quantized = hn::Round(clamp(hn::Div(x, splat(alpha)), splat(beta), splat(beta + 255)));
        // Adding 0 turns -0, which no integer is, into 0.
        return hn::Mul(hn::IfThenElse(hn::IsNaN(x), splat(for_nan), hn::Add(quantized, splat(0))),
                       splat(alpha));
      });
    case GeluErf: return block.map([](V x) HWY_ATTR { return gelu_erf(x); });
    case GeluTanh: return block.map([](V x) HWY_ATTR { return gelu_tanh(x); });
    case Exp:
      return block.map(
          [](V x) HWY_ATTR { return within(x, -200, 100, [](V v) HWY_ATTR { return hn::Exp(kTag, v); }); });
    case Tanh:
      return block.map(
          [](V x) HWY_ATTR { return within(x, -20, 20, [](V v) HWY_ATTR { return hn::Tanh(kTag, v); }); });
    default:
      return block.map([=](V x) HWY_ATTR {
        return is_below_zero(x, hn::Mul(splat(alpha), hn::Expm1(kTag, clamp(x, splat(-50), splat(0)))), x);
      });
  }
}

// Short rows waste lanes, and a partial store stalls the load that overlaps it. So a row that all share, such
// as a bias, is repeated until it is long, and that many rows are taken as one.
constexpr int64_t kShortRow = 63;
constexpr int64_t kRepeats = 16;

void apply_to_short_rows(ElementOp op, const Block& block) {
  float repeated[kShortRow * kRepeats];
  for (int64_t i = 0; i < kRepeats; ++i)
    std::copy_n(block.operand.rows.data, block.columns, repeated + i * block.columns);
  const int64_t length = kRepeats * block.columns;
  const int64_t whole = block.rows / kRepeats;
  const Rows<float> data{block.data.data, length};
  apply_binary(op, {data, whole, length, {{repeated, 0}}});
  apply_binary(op, {data.from(whole), 1, block.rows % kRepeats * block.columns, {{repeated, 0}}});
}

void apply_step(const ElementStep& step, Rows<float> data, int64_t rows, int64_t columns,
                const BroadcastRows& operand) {
  if (step.op == ElementOp::Load && operand.rows.data == data.data) return;  // The result is in place.
  Block block{data, rows, columns, operand};
  const bool shares_a_row = has_operand(step.op) && !operand.is_repeated && operand.rows.stride == 0;
  if (shares_a_row && data.stride == columns && columns <= kShortRow && rows >= 4 * kRepeats)
    return apply_to_short_rows(step.op, block);
  const int64_t dense_stride = operand.is_repeated ? 0 : columns;
  if (data.stride == columns && (!has_operand(step.op) || operand.rows.stride == dense_stride)) {
    block.columns *= std::exchange(block.rows, 1);
  }
  has_operand(step.op) ? apply_binary(step.op, block) : apply_unary(step, block);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void apply(const ElementStep& step, Rows<float> block, int64_t rows, int64_t columns,
           const BroadcastRows& operand) {
  static const auto kernel = SARDONYX_DISPATCH(apply_step);
  kernel(step, block, rows, columns, operand);
}

}  // namespace sardonyx::onednn::simd
#endif
