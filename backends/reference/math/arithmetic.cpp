#include "ops/math/arithmetic.h"

#include <cmath>
#include <functional>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

using scalar::is_negative;

[[noreturn]] void division_by_zero() { invalid_input("integer division by zero"); }

/// The lowest integer divided by -1 overflows, which traps on some processors.
template <std::integral T>
bool is_minus_one(T divisor) {
  return is_negative(divisor) && divisor + 1 == 0;
}

constexpr auto divide = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    if (b == 0) division_by_zero();
    if (is_minus_one(b)) return scalar::negate(a);
  }
  return a / b;
};

constexpr auto truncated_remainder = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    if (b == 0) division_by_zero();
    return is_minus_one(b) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
};

constexpr auto floored_remainder = []<class T>(T a, T b) -> T {
  const T rest = truncated_remainder(a, b);
  if (rest == 0) return static_cast<T>(std::copysign(0.0, b));
  return is_negative(rest) == is_negative(b) ? rest : rest + b;
};

template <auto Formula>
void binary(const ops::Binary& op, const KernelCall& call) {
  combine_numbers(call, op.legacy_axis, Formula);
}

void mod(const ops::Mod& op, const KernelCall& call) {
  if (op.fmod) return combine_numbers(call, std::nullopt, truncated_remainder);
  combine_numbers(call, std::nullopt, floored_remainder);
}

double power(double base, double exponent) { return exponent == 2 ? base * base : std::pow(base, exponent); }

// A large exponent loses its lowest bit as a double, and that bit decides the sign.
double power(double base, std::integral auto exponent) {
  const double size = power(std::abs(base), static_cast<double>(exponent));
  return exponent % 2 == 0 ? size : std::copysign(size, base);
}

int64_t power(int64_t base, std::integral auto exponent) {
  if (is_negative(exponent)) base = divide(int64_t{1}, base);
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(scalar::magnitude(exponent)); bits != 0; bits /= 2) {
    if (bits % 2 != 0) result = scalar::multiply(result, base);
    base = scalar::multiply(base, base);
  }
  return result;
}

int64_t power(int64_t base, double exponent) {
  const auto fits = [](double x) { return std::abs(x) < 0x1p63; };
  if (fits(exponent) && exponent == std::trunc(exponent)) return power(base, static_cast<int64_t>(exponent));
  const double result = std::pow(static_cast<double>(base), exponent);
  if (!fits(result))
    invalid_input("{} to the power of {} is {}, which no integer holds", base, exponent, result);
  return static_cast<int64_t>(result);
}

void raise_to_power(const ops::Binary& op, const KernelCall& call) {
  with_compute_type(call.input(1).type(), [&]<class Exponent>() {
    const auto formula = [](auto base, Exponent exponent) { return power(base, exponent); };
    if (kFloats.contains(call.input(0).type()))
      return combine_inputs<double, Exponent>(call, op.legacy_axis, formula);
    combine_inputs<int64_t, Exponent>(call, op.legacy_axis, formula);
  });
}

/// Folds all the inputs from the left, and applies `finish` before the one rounding.
template <ComputeType T, class Function, class Finish = std::identity>
void fold_inputs(const KernelCall& call, const Function& function, const Finish& finish = {}) {
  Tensor& result = call.output(0);
  std::vector<BroadcastOperand> operands;
  operands.reserve(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) operands.emplace_back(call.input(i), result.shape());
  compute_blocks<T>(result, [&](int64_t position, std::span<T> block) {
    operands[0].read(position, block);
    for (std::size_t i = 1; i < operands.size(); ++i)
      combine_block<T>(block, operands[i], position, function);
    for (T& value : block) value = finish(value);
  });
}

template <auto Formula>
void extreme(const KernelCall& call) {
  with_compute_type(call.input(0).type(), [&]<class T>() { fold_inputs<T>(call, Formula); });
}

void sum(const KernelCall& call) { fold_inputs<double>(call, scalar::add); }

void mean(const KernelCall& call) {
  fold_inputs<double>(call, scalar::add,
                      [count = call.input_count()](double total) { return total / count; });
}

void prelu(const ops::PRelu& op, const KernelCall& call) {
  combine_numbers(call, op.legacy_axis(call.input(0).rank(), call.input(1).rank()),
                  [](auto x, auto slope) { return is_negative(x) ? scalar::multiply(slope, x) : x; });
}

void clip(const KernelCall& call) {
  const Tensor& x = call.input(0);
  with_compute_type(x.type(), [&]<class T>() {
    const T low = call.has_input(1) ? scalar_of<T>(call.input(1)) : scalar::lowest<T>(x.type());
    const T high = call.has_input(2) ? scalar_of<T>(call.input(2)) : scalar::highest<T>(x.type());
    map_elements<T>(x, call.output(0),
                    [=](T value) { return scalar::minimum(scalar::maximum(value, low), high); });
  });
}

}  // namespace

Family arithmetic_kernels() {
  return {
      {"Add", kernel<binary<scalar::add>>},
      {"Sub", kernel<binary<scalar::subtract>>},
      {"Mul", kernel<binary<scalar::multiply>>},
      {"Div", kernel<binary<divide>>},
      {"Mod", kernel<mod>},
      {"Pow", kernel<raise_to_power>},
      {"Min", kernel<extreme<scalar::minimum>>},
      {"Max", kernel<extreme<scalar::maximum>>},
      {"Sum", kernel<sum>},
      {"Mean", kernel<mean>},
      {"PRelu", kernel<prelu>},
      {"Clip", kernel<clip>},
  };
}

}  // namespace sardonyx::reference
