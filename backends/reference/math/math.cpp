#include "ops/math/math.h"

#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/scalar_arithmetic.h"

namespace sardonyx::reference {
namespace {

constexpr auto sign = []<class T>(T x) -> T {
  if (x == 0 || scalar::is_nan(x)) return x;
  return x > 0 ? 1 : -1;
};

/// Naming the signature picks the overload for double out of <cmath>.
template <double (*Function)(double)>
void library_function(const KernelCall& call) {
  map_floats(call, Function);
}

double reciprocal(double x) { return 1 / x; }

void is_inf(const ops::IsInf& op, const KernelCall& call) {
  map_floats(call,
             [&](double x) { return std::isinf(x) && (x < 0 ? op.detect_negative : op.detect_positive); });
}

}  // namespace

Family math_kernels() {
  return {
      {"Abs", kernel<number_formula<scalar::magnitude>>},
      {"Neg", kernel<number_formula<scalar::negate>>},
      {"Sign", kernel<number_formula<sign>>},
      {"Reciprocal", kernel<float_formula<reciprocal>>},
      {"Round", kernel<library_function<std::nearbyint>>},
      {"Erf", kernel<library_function<std::erf>>},
      {"Sqrt", kernel<library_function<std::sqrt>>},
      {"Exp", kernel<library_function<std::exp>>},
      {"Log", kernel<library_function<std::log>>},
      {"Expm1", kernel<library_function<std::expm1>>},
      {"Log1p", kernel<library_function<std::log1p>>},
      {"Floor", kernel<library_function<std::floor>>},
      {"Ceil", kernel<library_function<std::ceil>>},
      {"Sin", kernel<library_function<std::sin>>},
      {"Cos", kernel<library_function<std::cos>>},
      {"Tan", kernel<library_function<std::tan>>},
      {"Asin", kernel<library_function<std::asin>>},
      {"Acos", kernel<library_function<std::acos>>},
      {"Atan", kernel<library_function<std::atan>>},
      {"Sinh", kernel<library_function<std::sinh>>},
      {"Cosh", kernel<library_function<std::cosh>>},
      {"Asinh", kernel<library_function<std::asinh>>},
      {"Acosh", kernel<library_function<std::acosh>>},
      {"Atanh", kernel<library_function<std::atanh>>},
      {"IsNaN", kernel<float_formula<scalar::is_nan>>},
      {"IsInf", kernel<is_inf>},
  };
}

}  // namespace sardonyx::reference
