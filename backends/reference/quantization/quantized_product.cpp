#include "backends/reference/quantization/quantized_product.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/reference/repeated.h"
#include "core/small_float.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

template <class T>
Tensor subtract(const Tensor& values, const Tensor& zero_point, const Shape& shape, ElementType type) {
  std::vector<T> differences = widen<T>(values);
  Repeated<T>(zero_point, shape, values.shape()).apply(0, std::span(differences), std::minus());
  return make_tensor<T>(type, values.shape(), differences);
}

}  // namespace

Tensor without_zero_point(const Tensor& values, const Tensor* zero_point, const Shape& shape,
                          const RunContext& context) {
  if (zero_point == nullptr) return values;
  context.require_memory(byte_size(ElementType::Float64, values.shape()));
  return kIntegers.contains(values.type())
             ? subtract<int64_t>(values, *zero_point, shape, ElementType::Int16)
             : subtract<double>(values, *zero_point, shape, ElementType::Float64);
}

void store_quantized(std::span<double> values, const Tensor& scale, const Tensor& zero_point, Tensor& to,
                     int64_t offset) {
  const double step = scalar_of<double>(scale), zero = scalar_of<double>(zero_point);
  for (double& value : values) value /= step;
  if (kIntegers.contains(to.type())) {
    const double lowest = to.type() == ElementType::Int8 ? -128 : 0;
    for (double& value : values) value = std::clamp(std::nearbyint(value) + zero, lowest, lowest + 255);
  } else {
    for (double& value : values) value += zero;
  }
  narrow<double>(values, to, offset, {.saturate = true});
}

}  // namespace sardonyx::reference
