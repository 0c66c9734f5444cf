// At a kink, such as that of Relu at 0, the slope is the one that PyTorch chooses.
#include <cmath>
#include <numbers>

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/training/derivatives.h"

namespace sardonyx::ops {
namespace {

using Step = const BackwardStep&;

Term square(const Term& x) { return x * x; }
Term root(const Term& x) { return call("Sqrt", {x}); }
Term exponential(const Term& x) { return call("Exp", {x}); }
Term sigmoid(const Term& x) { return call("Sigmoid", {x}); }
Term outside(const Term& x, const Term& low, const Term& high) { return call("Or", {x<low, x> high}); }
Term inside(const Term& x, const Term& low, const Term& high) { return call("And", {x > low, x < high}); }

double alpha(Step s) { return s.op<Activation>().alpha; }
double beta(Step s) { return s.op<Activation>().beta; }

// Operators that broadcast give the gradient in the shape of `y`, and `summed` takes it to that of `x`.

template <Term (*Backward)(Step)>
Term summed(Step s) {
  return sum_to_shape_of(s.x, Backward(s));
}

template <Term (*Backward)(Step)>
Term binary(Step s) {
  if (s.op<Binary>().legacy_axis) unsupported("cannot differentiate broadcasting by the attribute \"axis\"");
  return summed<Backward>(s);
}

Term add(Step s) { return s.dy; }
Term subtract(Step s) { return s.index == 0 ? s.dy : -s.dy; }
Term multiply(Step s) { return s.dy * s.input(1 - s.index); }
Term divide(Step s) { return s.index == 0 ? s.dy / s.input(1) : -s.dy * s.y / s.x; }
Term mean(Step s) { return s.dy / s.node.own_input_count(); }
Term select(Step s) { return s.index == 1 ? where(s.input(0), s.dy, 0) : where(s.input(0), 0, s.dy); }

/// A zero exponent or base would otherwise give 0 times infinity.
Term power(Step s) {
  const Term base = s.input(0), exponent = cast_like(s.input(1), base);
  if (s.index == 0) return where(equal(exponent, 0), 0, s.dy * exponent * call("Pow", {base, exponent - 1}));
  return cast_like(where(equal(base, 0), 0, s.dy * s.y * call("Log", {base})), s.x);
}

/// Operands that tie share the gradient.
Term extreme(Step s) {
  std::vector<Term> wins;
  wins.reserve(s.node.inputs.size());
  for (int i = 0; i < s.node.own_input_count(); ++i) wins.push_back(cast_like(equal(s.input(i), s.y), s.y));
  return s.dy * wins[s.index] / call("Sum", wins);
}

/// The first of the input, the lower bound and the upper bound that equals the result gets the gradient.
Term clip(Step s) {
  const auto is_result = [&](int i) { return equal(cast_like(s.input(i), s.y), s.y); };
  Term gradient = where(is_result(s.index), s.dy, 0);
  for (int i = 0; i < s.index; ++i) {
    if (s.has_input(i)) gradient = where(is_result(i), 0, gradient);
  }
  return gradient;
}

Term prelu(Step s) {
  if (s.op<PRelu>().per_channel) unsupported("cannot differentiate PRelu before opset 7");
  const Term is_positive = s.input(0) > 0;
  return s.index == 0 ? where(is_positive, s.dy, s.dy * s.input(1))
                      : where(is_positive, 0, s.dy * s.input(0));
}

/// An integer result has no slope, and only a float keeps a half.
Term cast(Step s) {
  const Term is_float = equal(cast_like(cast_like(0.5, s.y), s.x), 0.5);
  return where(is_float, cast_like(s.dy, s.x), 0);
}

Term gelu(Step s) {
  const Term& x = s.x;
  const double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  if (!s.op<Gelu>().tanh_approximation) {
    return s.dy * 0.5 *
           (1 + call("Erf", {x / std::numbers::sqrt2}) + scale * x * exponential(-0.5 * square(x)));
  }
  constexpr double kCubic = 0.044715;
  const Term t = call("Tanh", {scale * x * (1 + kCubic * square(x))});
  return s.dy * 0.5 * (1 + t + x * (1 - square(t)) * scale * (1 + 3 * kCubic * square(x)));
}

Term mish(Step s) {
  const Term t = call("Tanh", {call("Softplus", {s.x})});
  return s.dy * (t + s.x * (1 - square(t)) * sigmoid(s.x));
}

Term swish(Step s) {
  const Term gate = sigmoid(alpha(s) * s.x);
  return s.dy * (gate + alpha(s) * s.y * (1 - gate));
}

}  // namespace

std::vector<Derivative> elementwise_derivatives() {
  return {
      {"Add", binary<add>, 2},
      {"Sub", binary<subtract>, 2},
      {"Mul", binary<multiply>, 2},
      {"Div", binary<divide>, 2},
      {"Pow", binary<power>, 2},
      {"Sum", summed<add>, kVariadic},
      {"Mean", summed<mean>, kVariadic},
      {"Min", summed<extreme>, kVariadic},
      {"Max", summed<extreme>, kVariadic},
      {"Clip", summed<clip>, 3},
      {"PRelu", summed<prelu>, 2},
      {"Where", summed<select>, 2, 1},
      {"Expand", summed<add>},
      {"Identity", add},
      {"Cast", cast},
      {"CastLike", cast},

      {"Neg", [](Step s) { return -s.dy; }},
      {"Abs", [](Step s) { return s.dy * call("Sign", {s.x}); }},
      {"Reciprocal", [](Step s) { return -s.dy * square(s.y); }},
      {"Sqrt", [](Step s) { return s.dy / (2 * s.y); }},
      {"Exp", [](Step s) { return s.dy * s.y; }},
      {"Log", [](Step s) { return s.dy / s.x; }},
      {"Erf", [](Step s) { return s.dy * (2 * std::numbers::inv_sqrtpi) * exponential(-square(s.x)); }},
      {"Sin", [](Step s) { return s.dy * call("Cos", {s.x}); }},
      {"Cos", [](Step s) { return -s.dy * call("Sin", {s.x}); }},
      {"Tan", [](Step s) { return s.dy * (1 + square(s.y)); }},
      {"Asin", [](Step s) { return s.dy / root(1 - square(s.x)); }},
      {"Acos", [](Step s) { return -s.dy / root(1 - square(s.x)); }},
      {"Atan", [](Step s) { return s.dy / (1 + square(s.x)); }},
      {"Sinh", [](Step s) { return s.dy * call("Cosh", {s.x}); }},
      {"Cosh", [](Step s) { return s.dy * call("Sinh", {s.x}); }},
      {"Tanh", [](Step s) { return s.dy * (1 - square(s.y)); }},
      {"Asinh", [](Step s) { return s.dy / root(square(s.x) + 1); }},
      {"Acosh", [](Step s) { return s.dy / root(square(s.x) - 1); }},
      {"Atanh", [](Step s) { return s.dy / (1 - square(s.x)); }},

      {"Relu", [](Step s) { return where(s.x > 0, s.dy, 0); }},
      {"LeakyRelu", [](Step s) { return where(s.x > 0, s.dy, s.dy * alpha(s)); }},
      {"ThresholdedRelu", [](Step s) { return where(s.x > alpha(s), s.dy, 0); }},
      {"Shrink", [](Step s) { return where(outside(s.x, -alpha(s), alpha(s)), s.dy, 0); }},
      {"Elu", [](Step s) { return s.dy * where(s.x > 0, 1, s.y + alpha(s)); }},
      {"Celu", [](Step s) { return s.dy * where(s.x > 0, 1, s.y / alpha(s) + 1); }},
      {"Selu", [](Step s) { return s.dy * where(s.x > 0, beta(s), s.y + alpha(s) * beta(s)); }},
      {"Sigmoid", [](Step s) { return s.dy * s.y * (1 - s.y); }},
      {"HardSigmoid", [](Step s) { return where(inside(s.y, 0, 1), s.dy * alpha(s), 0); }},
      {"HardSwish", [](Step s) { return s.dy * where(s.x < 3, where(s.x > -3, s.x / 3 + 0.5, 0), 1); }},
      {"Softplus", [](Step s) { return s.dy * sigmoid(s.x); }},
      {"Softsign", [](Step s) { return s.dy / square(1 + call("Abs", {s.x})); }},
      {"Gelu", gelu},
      {"Mish", mish},
      {"Swish", swish},
  };
}

}  // namespace sardonyx::ops
