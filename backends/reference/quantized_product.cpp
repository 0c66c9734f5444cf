#include "backends/reference/quantized_product.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/reference/repeated.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

template <class T>
Tensor subtract(const Tensor& values, const Tensor& zero_point, const Shape& shape, ElementType type) {
  std::vector<T> differences = widen<T>(values);
  Repeated<T>(zero_point, shape, values.shape()).apply(0, std::span(differences), std::minus());
  return make_tensor<T>(type, values.shape(), differences);
}

struct Limits {
  double low;
  double high;
};

Limits limits_of(ElementType type) {
  switch (type) {
    case ElementType::UInt8: return {0, 255};
    case ElementType::Int8: return {-128, 127};
    case ElementType::Float8E4M3FN: return {-448, 448};
    case ElementType::Float8E4M3FNUZ: return {-240, 240};
    default: return {-57344, 57344};
  }
}

}  // namespace

Tensor without_zero_point(const Tensor& values, const Tensor* zero_point, const Shape& shape) {
  if (zero_point == nullptr) return values;
  return kIntegers.contains(values.type())
             ? subtract<int64_t>(values, *zero_point, shape, ElementType::Int16)
             : subtract<double>(values, *zero_point, shape, ElementType::Float64);
}

void store_quantized(std::span<double> values, const Tensor& scale, const Tensor& zero_point, Tensor& to,
                     int64_t offset) {
  const double step = scalar_of<double>(scale), zero = scalar_of<double>(zero_point);
  const bool is_integer = kIntegers.contains(to.type());
  const Limits limits = limits_of(to.type());
  for (double& value : values) {
    const double steps = is_integer ? std::nearbyint(value / step) : value / step;
    value = std::clamp(steps + zero, limits.low, limits.high);
  }
  narrow<double>(values, to, offset);
}

}  // namespace sardonyx::reference
