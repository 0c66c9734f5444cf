#include "ops/math/quantization.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/scalar_arithmetic.h"

namespace sardonyx::reference {
namespace {

/// A scale or a zero point, read as if it had one element for each of the input's.
///
/// Seen as [outer, length, inner] around the axis, blocks of B have a parameter of [outer, ceil(length/B),
/// inner]. The other granularities are plain broadcasting.
class Parameter {
 public:
  Parameter(const ops::LinearQuantization& op, const Tensor* tensor, const Tensor& x)
      : tensor_(tensor), block_size_(op.block_size) {
    if (tensor == nullptr) return;
    if (tensor->size() == 1) {
      broadcast_.emplace(*tensor, x.rank() < tensor->rank() ? tensor->shape() : x.shape());
    } else if (block_size_ == 0) {
      broadcast_.emplace(*tensor, x.shape(), normalize_axis(op.axis, x.rank()));
    } else {
      split_ = split_at_axis(x.shape(), normalize_axis(op.axis, x.rank()));
    }
  }

  void read(int64_t position, std::span<double> block) const {
    if (tensor_ == nullptr) {
      std::ranges::fill(block, 0);
    } else if (broadcast_) {
      broadcast_->read(position, block);
    } else {
      for (int64_t done = 0; done < std::ssize(block);)
        done += read_run(position + done, block.subspan(done));
    }
  }

 private:
  /// Fills as much of `block` as one read can, and returns how much that is.
  int64_t read_run(int64_t position, std::span<double> block) const {
    const int64_t inner = position % split_.inner, row = position / split_.inner;
    const int64_t outer = row / split_.length, index = row % split_.length;
    const int64_t offset =
        (outer * ceil_div(split_.length, block_size_) + index / block_size_) * split_.inner + inner;
    if (split_.inner > 1) {
      const int64_t count = std::min(std::ssize(block), split_.inner - inner);
      widen(*tensor_, offset, block.first(count));
      return count;
    }
    const int64_t count =
        std::min({std::ssize(block), block_size_ - index % block_size_, split_.length - index});
    widen(*tensor_, offset, block.first(1));
    std::ranges::fill(block.first(count), double{block[0]});
    return count;
  }

  const Tensor* tensor_;
  int64_t block_size_;
  std::optional<BroadcastOperand> broadcast_;
  AxisSplit split_{};
};

/// Sets each element of the output to `formula(x, scale, zero_point)`.
template <class Formula>
void map_with_parameters(const ops::LinearQuantization& op, const KernelCall& call, const Formula& formula,
                         FloatRounding rounding = {}) {
  const Tensor& x = call.input(0);
  const Parameter scale(op, &call.input(1), x), zero_point(op, call.optional_input(2), x);
  const auto compute = [&](int64_t position, std::span<double> block) {
    BlockBuffer<double> scale_buffer, zero_buffer;
    const std::span<double> scales = scale_buffer.first(block.size()),
                            zeros = zero_buffer.first(block.size());
    widen(x, position, block);
    scale.read(position, scales);
    zero_point.read(position, zeros);
    for (std::size_t i = 0; i < block.size(); ++i) block[i] = formula(block[i], scales[i], zeros[i]);
  };
  compute_blocks<double>(call.output(0), compute, rounding);
}

/// The integers of a quantized type, which a double holds exactly.
struct QuantizedRange {
  double low;
  double high;

  static QuantizedRange of(ElementType type) {
    return with_compute_type(type, [&]<class T>() {
      return QuantizedRange{static_cast<double>(scalar::lowest<T>(type)),
                            static_cast<double>(scalar::highest<T>(type))};
    });
  }

  /// The zero point is added after rounding, or an odd one would send ties the other way.
  double nearest(double quotient, double zero_point) const {
    return std::clamp(std::nearbyint(quotient) + zero_point, low, high);
  }
};

// The precision decides on which side of a tie a quotient falls, so more of it would give other integers.
auto division_in(ElementType precision, const KernelCall& call) {
  const bool rounds_operands = call.input(0).type() != precision || call.input(1).type() != precision;
  return [=](double x, double scale) -> double {
    if (precision == ElementType::Float32) return static_cast<float>(x) / static_cast<float>(scale);
    return round_to(precision,
                    rounds_operands ? round_to(precision, x) / round_to(precision, scale) : x / scale);
  };
}

void quantize_linear(const ops::LinearQuantization& op, const KernelCall& call) {
  const ElementType scale_type = call.input(1).type(), type = call.output(0).type();
  // Quotients would not survive in an integer or a bare exponent.
  const ElementType precision =
      op.precision.value_or(kFloats.contains(scale_type) ? scale_type : ElementType::Float64);
  const auto divide = division_in(precision, call);
  if (kTinyFloats.contains(type)) {
    const auto formula = [=](double x, double scale, double zero) {
      const double quotient = divide(x, scale);
      return zero == 0 ? quotient : quotient + zero;  // adding 0 would lose the sign of -0
    };
    return map_with_parameters(op, call, formula, {.saturate = op.saturate});
  }
  map_with_parameters(op, call, [=, range = QuantizedRange::of(type)](double x, double scale, double zero) {
    return range.nearest(divide(x, scale), zero);
  });
}

void dequantize_linear(const ops::LinearQuantization& op, const KernelCall& call) {
  map_with_parameters(op, call, [](double x, double scale, double zero) { return (x - zero) * scale; });
}

void dynamic_quantize_linear(const KernelCall& call) {
  const Tensor& x = call.input(0);
  float low = 0, high = 0;
  for (const float value : x.data<float>()) {
    low = scalar::minimum(low, value);
    high = scalar::maximum(high, value);
  }
  const QuantizedRange range = QuantizedRange::of(ElementType::UInt8);
  // The formula gives a tensor of zeros the scale 0, by which nothing can be divided.
  const float scale = high == low ? 1 : (high - low) / static_cast<float>(range.high);
  const double zero_point = range.nearest(-low / scale, 0);
  map_floats(call,
             [=](double value) { return range.nearest(static_cast<float>(value) / scale, zero_point); });
  call.output(1).mutable_data<float>()[0] = scale;
  narrow<double>({&zero_point, 1}, call.output(2));
}

}  // namespace

Family quantization_kernels() {
  return {
      {"QuantizeLinear", kernel<quantize_linear>},
      {"DequantizeLinear", kernel<dequantize_linear>},
      {"DynamicQuantizeLinear", kernel<dynamic_quantize_linear>},
  };
}

}  // namespace sardonyx::reference
