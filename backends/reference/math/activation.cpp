// The formulas are rearranged where the specification's would overflow or cancel: Softplus(1000) is 1000 and
// not infinity, and Gelu(-10) is -7.6e-23 and not 0.
#include "ops/math/activation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/scalar_activations.h"
#include "backends/reference/math/scalar_arithmetic.h"

namespace sardonyx::reference {
namespace {

constexpr auto relu = []<class T>(T x) -> T { return scalar::is_negative(x) ? 0 : x; };

using scalar::sigmoid;
using scalar::softplus;
using scalar::tanh_gelu;

double hyperbolic_tangent(double x) { return std::tanh(x); }
double softsign(double x) { return x / (1 + std::abs(x)); }
double mish(double x) { return x * std::tanh(softplus(x)); }
double hard_swish(double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }

double leaky_relu(ops::Activation op, double x) { return x < 0 ? op.alpha * x : x; }
double elu(ops::Activation op, double x) { return x < 0 ? op.alpha * std::expm1(x) : x; }
double celu(ops::Activation op, double x) { return x < 0 ? op.alpha * std::expm1(x / op.alpha) : x; }
double selu(ops::Activation op, double x) { return op.beta * elu(op, x); }
double hard_sigmoid(ops::Activation op, double x) { return std::clamp(op.alpha * x + op.beta, 0.0, 1.0); }
double swish(ops::Activation op, double x) { return x * sigmoid(op.alpha * x); }
double thresholded_relu(ops::Activation op, double x) { return x > op.alpha ? x : 0; }

template <auto Formula>
void activation(const ops::Activation& op, const KernelCall& call) {
  map_floats(call, [op](double x) { return Formula(op, x); });
}

double exact_gelu(double x) { return 0.5 * x * std::erfc(-x / std::numbers::sqrt2); }

void gelu(const ops::Gelu& op, const KernelCall& call) {
  map_floats(call, op.tanh_approximation ? tanh_gelu : exact_gelu);
}

void geglu(const ops::Gelu& op, const KernelCall& call) {
  const auto activate = op.tanh_approximation ? tanh_gelu : exact_gelu;
  combine_inputs<double>(call, std::nullopt, [=](double gate, double x) { return activate(gate) * x; });
}

void swiglu(const ops::Activation& op, const KernelCall& call) {
  combine_inputs<double>(call, std::nullopt, [=](double gate, double x) { return swish(op, gate) * x; });
}

double shifted(double x, double offset) { return x + offset; }

/// `x + offset` truncated, without taking `x` through a double.
template <std::integral T>
T shifted(T x, double offset) {
  const double whole = std::fmin(std::fmax(std::floor(offset), -0x1p62), 0x1p62);
  const T rounded_down = scalar::add(x, static_cast<T>(static_cast<int64_t>(whole)));
  return whole != offset && static_cast<double>(x) + offset < 0 ? scalar::add(rounded_down, T{1})
                                                                : rounded_down;
}

void shrink(const ops::Activation& op, const KernelCall& call) {
  const double threshold = op.alpha, bias = op.beta;
  map_numbers(call, [=]<class T>(T x) -> T {
    if (static_cast<double>(x) < -threshold) return shifted(x, bias);
    return static_cast<double>(x) > threshold ? shifted(x, -bias) : 0;
  });
}

}  // namespace

Family activation_kernels() {
  return {
      {"Relu", kernel<number_formula<relu>>},
      {"Sigmoid", kernel<float_formula<sigmoid>>},
      {"Tanh", kernel<float_formula<hyperbolic_tangent>>},
      {"HardSwish", kernel<float_formula<hard_swish>>},
      {"Mish", kernel<float_formula<mish>>},
      {"Softplus", kernel<float_formula<softplus>>},
      {"Softsign", kernel<float_formula<softsign>>},
      {"LeakyRelu", kernel<activation<leaky_relu>>},
      {"Elu", kernel<activation<elu>>},
      {"Celu", kernel<activation<celu>>},
      {"Selu", kernel<activation<selu>>},
      {"HardSigmoid", kernel<activation<hard_sigmoid>>},
      {"Swish", kernel<activation<swish>>},
      {"ThresholdedRelu", kernel<activation<thresholded_relu>>},
      {"Shrink", kernel<shrink>},
      {"Gelu", kernel<gelu>},
      {"GeGLU", kernel<geglu>},
      {"SwiGLU", kernel<swiglu>},
  };
}

}  // namespace sardonyx::reference
