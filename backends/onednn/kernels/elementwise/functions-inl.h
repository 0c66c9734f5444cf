// The functions of post-ops, on one vector. Included once for each target.
#if defined(SARDONYX_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_FUNCTIONS_INL_H
#undef SARDONYX_FUNCTIONS_INL_H
#else
#define SARDONYX_FUNCTIONS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>

#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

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

inline HardSigmoidLine hard_swish_gate(float alpha, float beta) {
  HardSigmoidLine gate(alpha, beta);
  if (alpha == 1.F / 6 && beta == 0.5F) gate.rest = 0;  // That is only the rounding of 1/6.
  return gate;
}

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector half_power(Vector x) {
  return hn::IfThenElse(hn::IsInf(x), splat(kInfinity), hn::Abs(hn::Sqrt(x)));
}

// Outside the positive finite numbers, the square root has the same infinity and NaN.
HWY_INLINE Vector logarithm(Vector x) {
  const Vector special = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(hn::Gt(x, splat(0)), hn::IsFinite(x)), hn::Log(kTag, x), special);
}

// Highway's reduction of the angle loses accuracy on large ones, which are rare enough for the C library.
HWY_NOINLINE inline Vector wave(Vector x, bool is_sine) {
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

// e^x is 2^n e^r, with r = x - n ln 2. The power of two is applied in two halves, so that the result can be
// subnormal.
HWY_INLINE Vector exponential(Vector x) {
  constexpr float kRounder = 0x1.8p23F, kUpperLn2 = 0.693359375F, kLowerLn2 = -2.12194440e-4F;
  x = clamp(x, splat(-110), splat(90));
  const Vector shifted = hn::MulAdd(x, splat(kLog2OfE), splat(kRounder)),
               n = hn::Sub(shifted, splat(kRounder));
  const Vector r = hn::NegMulAdd(n, splat(kLowerLn2), hn::NegMulAdd(n, splat(kUpperLn2), x));
  // Fitted for the least relative error, which is 3e-9.
  const Vector rest =
      polynomial(r, 0.00138145522F, 0.00836873893F, 0.041668389F, 0.166665211F, 0.49999994F, 1.F, 1.F);
  const Integers biased =
      hn::Sub(hn::BitCast(kIntegers, shifted), hn::BitCast(kIntegers, splat(kRounder - 2 * 127)));
  const Integers half = hn::ShiftRight<1>(biased);
  return hn::Mul(hn::Mul(rest, hn::BitCast(kTag, hn::ShiftLeft<23>(half))),
                 hn::BitCast(kTag, hn::ShiftLeft<23>(hn::Sub(biased, half))));
}

// A rational function, fitted for the least relative error up to 9. With rounding that is 4e-7.
HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  const Vector square = hn::Mul(x, x);
  const Vector ratio = hn::Div(
      hn::Mul(x, polynomial(square, 1.33843221e-8F, 2.06358454e-5F, 0.00349745899F, 0.133826882F, 1.F)),
      polynomial(square, 7.79026209e-7F, 0.000328851951F, 0.0258843657F, 0.467160106F, 1.F));
  return clamp(hn::IfThenElse(hn::Gt(square, splat(81)), x, ratio), splat(-1), splat(1));
}

/// For the inverses of the sine and the cosine.
template <class Function>
HWY_INLINE Vector up_to_one(Vector x, const Function& function) {
  return hn::IfThenElse(hn::Le(hn::Abs(x), splat(1)), function(x), hn::NaN(kTag));
}

/// `alpha * (e^exponent - 1)` where `x` is negative.
HWY_INLINE Vector exponential_unit(Vector x, Vector exponent, float alpha) {
  return is_below_zero(x, hn::Mul(splat(alpha), hn::Expm1(kTag, clamp(exponent, splat(-50), splat(0)))), x);
}

// In double, exp(y log x) is accurate far beyond float32.
HWY_INLINE Vector power_of_positive(Vector x, Vector y) {
  constexpr hn::Half<std::remove_const_t<decltype(kTag)>> kHalf;
  constexpr hn::ScalableTag<double> kDoubles;
  const auto of_half = [&](auto bases, auto exponents) HWY_ATTR {
    const auto logarithm = hn::Mul(exponents, hn::Log(kDoubles, bases)), reach = hn::Set(kDoubles, 200);
    return hn::DemoteTo(kHalf, hn::Exp(kDoubles, hn::Clamp(logarithm, hn::Neg(reach), reach)));
  };
  return hn::Combine(kTag, of_half(hn::PromoteUpperTo(kDoubles, x), hn::PromoteUpperTo(kDoubles, y)),
                     of_half(hn::PromoteLowerTo(kDoubles, x), hn::PromoteLowerTo(kDoubles, y)));
}

HWY_NOINLINE inline Vector power(Vector x, Vector y) {
  if (hn::AllTrue(kTag, hn::And(hn::Gt(x, splat(0)), hn::And(hn::IsFinite(x), hn::IsFinite(y)))))
    return power_of_positive(x, y);
  // The C library knows the many special cases.
  float bases[kLanes], exponents[kLanes];
  store(x, bases);
  store(y, exponents);
  for (int i = 0; i < kLanes; ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return load(bases);
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
