// QuantizedProduct, by way of the kernels of ConvInteger and MatMulInteger.
#include <algorithm>

#include "backends/reference/families.h"
#include "backends/reference/quantization/quantized_product.h"
#include "core/convert.h"
#include "ops/math/quantized_product.h"

namespace sardonyx::reference {
namespace {

using Product = ops::QuantizedProduct;

double scale_of(const KernelCall& call, int input) {
  return call.has_input(input) ? scalar_of<double>(call.input(input)) : 1;
}

// Only the operators that return their accumulators let them wrap around.
Tensor accumulate(const Product& op, const KernelCall& call) {
  const ElementType type = call.has_input(Product::kInputScale) ? ElementType::Int64 : ElementType::Int32;
  const auto given = [&](int input) { return call.has_input(input) ? &call.input_value(input) : nullptr; };
  const std::array inputs{given(Product::kInput), given(Product::kWeights), given(Product::kInputZeroPoint),
                          given(Product::kWeightZeroPoints)};
  Value accumulators = call.context().allocate(type, call.output(0).shape());
  const std::array outputs{&accumulators};
  const OperationWith<ops::Conv> integer_op({}, {}, op.conv.value_or(ops::Conv()), nullptr);
  find_kernel(op.conv ? "ConvInteger" : "MatMulInteger")(integer_op, {inputs, 0, outputs, call.context()});
  return accumulators.tensor();
}

void quantized_product(const Product& op, const KernelCall& call) {
  Tensor& y = call.output(0);
  call.context().require_memory(byte_size(ElementType::Float64, y.shape()));
  std::vector<double> values = widen<double>(accumulate(op, call));
  const AxisSplit split = split_at_axis(y.shape(), op.conv ? 1 : y.rank() - 1);
  const auto by_channel = [&](int input, double absent) {
    std::vector<double> numbers =
        call.has_input(input) ? widen<double>(call.input(input)) : std::vector{absent};
    numbers.resize(split.length, numbers.front());
    return numbers;
  };
  const std::vector bias = by_channel(Product::kBias, 0), scales = by_channel(Product::kWeightScales, 1);
  const double input_scale = scale_of(call, Product::kInputScale);
  const bool is_whole =
      call.has_input(Product::kBias) && call.input(Product::kBias).type() == ElementType::Int32;
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t channel = i / split.inner % split.length;
    values[i] = is_whole ? (values[i] + bias[channel]) * input_scale * scales[channel]
                         : values[i] * input_scale * scales[channel] + bias[channel];
  }
  if (!call.has_input(Product::kOutputScale)) return narrow<double>(values, y);
  const Tensor zero_point = call.has_input(Product::kOutputZeroPoint) ? call.input(Product::kOutputZeroPoint)
                                                                      : Tensor(y.type(), {});
  store_quantized(values, call.input(Product::kOutputScale), zero_point, y, 0);
  values = widen<double>(y);
  for (double& value : values) value = std::clamp<double>(value, op.lowest, op.highest);
  narrow<double>(values, y);
}

}  // namespace

Family unified_product_kernels() { return {{Product::kName, kernel<quantized_product>}}; }

}  // namespace sardonyx::reference
