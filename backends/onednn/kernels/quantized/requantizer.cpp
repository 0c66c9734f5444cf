#include "backends/onednn/kernels/quantized/requantizer.h"

#include <algorithm>
#include <cmath>

namespace sardonyx::onednn::simd {

Requantizer::Requantizer(std::vector<Column> columns, float input_scale, const Quantization& output,
                         int lowest, int highest)
    : output(output),
      lowest(lowest),
      highest(highest),
      columns_(std::move(columns)),
      input_scale_(input_scale) {
  constexpr double kOne = 1 << 16;
  multipliers.reserve(columns_.size());
  offsets.reserve(columns_.size());
  bands.reserve(columns_.size());
  for (const auto& [integer_bias, weight_scale, bias] : columns_) {
    const double multiplier = input_scale_ * weight_scale / output.scale;
    const double offset = integer_bias * multiplier + bias / output.scale + output.zero_point + 0.5;
    // For a result in range, the product is at most |offset| + 256. It has the roundings of the sum and of
    // the multiplier, each of 2^-24. The offset, the result and the conversion add one more each.
    const double margin = std::ceil((3 * std::abs(offset) + 768) / 256) + 2;
    // Otherwise each estimate is 0, which looks like a tie.
    const bool can_estimate = margin < 1 << 14 && std::abs(multiplier) < 1e9;
    multipliers.push_back(can_estimate ? static_cast<float>(multiplier * kOne) : 0);
    offsets.push_back(can_estimate ? static_cast<float>(offset * kOne + margin) : 0);
    bands.push_back(can_estimate ? static_cast<std::int32_t>(2 * margin) : 1);
  }
}

int Requantizer::exactly(std::int32_t sum, int64_t column) const {
  const auto& [integer_bias, weight_scale, bias] = columns_[column];
  const double quotient = ((sum + integer_bias) * input_scale_ * weight_scale + bias) / output.scale;
  if (std::isnan(quotient)) return output.flip;
  return static_cast<int>(std::clamp(std::nearbyint(quotient) + output.zero_point, 0., 255.));
}

}  // namespace sardonyx::onednn::simd
