#include "backends/onednn/kernels/elementwise/elementwise.h"

#include <algorithm>
#include <utility>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/elementwise/elementwise.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/elementwise/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

struct Block {
  Rows<const float> from;
  Rows<float> to;
  int64_t rows;
  int64_t columns;
  BroadcastRows operand;

  template <class Function>
  HWY_NOINLINE HWY_FLATTEN void map(Function function) const {
    for (int64_t index = 0; index < rows; ++index) {
      const float *x = from.row(index), *const end = x + columns;
      float* row = to.row(index);
      // Several at once, since one function is a long chain of instructions that wait for each other.
      for (; x + 4 * kLanes <= end; x += 4 * kLanes, row += 4 * kLanes) {
        const Vector results[] = {function(load(x)), function(load(x + kLanes)),
                                  function(load(x + 2 * kLanes)), function(load(x + 3 * kLanes))};
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) store(results[i], row + i * kLanes);
      }
      for_each_vector(end - x, [=](int64_t at, auto lanes)
                                   HWY_ATTR { lanes.store(function(lanes.load(x + at)), row + at); });
    }
  }

  template <class Function>
  HWY_NOINLINE void combine(Function function) const {
    for (int64_t index = 0; index < rows; ++index) {
      const float *x = from.row(index), *other = operand.rows.row(index);
      float* row = to.row(index);
      if (operand.is_repeated) {
        for_each_vector(columns, [=, y = *other](int64_t at, auto lanes) HWY_ATTR {
          lanes.store(function(lanes.load(x + at), splat(y)), row + at);
        });
      } else {
        for_each_vector(columns, [=](int64_t at, auto lanes) HWY_ATTR {
          lanes.store(function(lanes.load(x + at), lanes.load(other + at)), row + at);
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
    case Pow: return block.combine([](V x, V y) HWY_ATTR { return power(x, y); });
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
    case Round: return block.map([](V x) HWY_ATTR { return hn::Round(x); });
    case Log: return block.map([](V x) HWY_ATTR { return logarithm(x); });
    case Sin: return block.map([](V x) HWY_ATTR { return wave(x, true); });
    case Cos: return block.map([](V x) HWY_ATTR { return wave(x, false); });
    case Asin:
      return block.map([](V x)
                           HWY_ATTR { return up_to_one(x, [](V v) HWY_ATTR { return hn::Asin(kTag, v); }); });
    case Acos:
      return block.map([](V x)
                           HWY_ATTR { return up_to_one(x, [](V v) HWY_ATTR { return hn::Acos(kTag, v); }); });
    case Atan:
      return block.map([](V x) HWY_ATTR {
        return within(x, -1e30F, 1e30F, [](V v) HWY_ATTR { return hn::Atan(kTag, v); });
      });
    case Softsign: return block.map([](V x) HWY_ATTR { return hn::Div(x, hn::Add(hn::Abs(x), splat(1))); });
    case Threshold:
      return block.map([=](V x) HWY_ATTR { return hn::IfThenElseZero(hn::Gt(x, splat(alpha)), x); });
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
    case Exp: return block.map([](V x) HWY_ATTR { return exponential(x); });
    case Tanh: return block.map([](V x) HWY_ATTR { return hyperbolic_tangent(x); });
    case Celu:
      return block.map([=](V x) HWY_ATTR { return exponential_unit(x, hn::Div(x, splat(alpha)), alpha); });
    default: return block.map([=](V x) HWY_ATTR { return exponential_unit(x, x, alpha); });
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
  const Rows<const float> from{block.from.data, length};
  const Rows<float> to{block.to.data, length};
  apply_binary(op, {from, to, whole, length, {{repeated, 0}}});
  apply_binary(op,
               {from.from(whole), to.from(whole), 1, block.rows % kRepeats * block.columns, {{repeated, 0}}});
}

void apply_step(const ElementStep& step, Rows<const float> from, Rows<float> to, int64_t rows,
                int64_t columns, const BroadcastRows& operand) {
  if (step.op == ElementOp::Load && operand.rows.data == to.data) return;  // The result is in place.
  Block block{from, to, rows, columns, operand};
  const bool is_dense = from.stride == columns && to.stride == columns;
  const bool shares_a_row = has_operand(step.op) && !operand.is_repeated && operand.rows.stride == 0;
  if (shares_a_row && is_dense && columns <= kShortRow && rows >= 4 * kRepeats)
    return apply_to_short_rows(step.op, block);
  const int64_t dense_stride = operand.is_repeated ? 0 : columns;
  if (is_dense && (!has_operand(step.op) || operand.rows.stride == dense_stride)) {
    block.columns *= std::exchange(block.rows, 1);
  }
  has_operand(step.op) ? apply_binary(step.op, block) : apply_unary(step, block);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void apply(const ElementStep& step, Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns,
           const BroadcastRows& operand) {
  static const auto kernel = SARDONYX_DISPATCH(apply_step);
  kernel(step, from, to, rows, columns, operand);
}

}  // namespace sardonyx::onednn::simd
#endif
