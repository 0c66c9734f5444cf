#pragma once

#include <vector>

#include "backends/onednn/kernels/quantized/quantize.h"

namespace sardonyx::onednn::simd {

/// Turns the sums of an integer product into bytes on another scale. The results are those of this formula in
/// double, which is the reference backend's:
///
///   ((sum + integer_bias) * input_scale * weight_scale + bias) / output.scale
class Requantizer {
 public:
  struct Column {
    double integer_bias;
    double weight_scale;
    double bias;
  };

  /// The results are clamped to `lowest` and `highest`, which are unsigned.
  Requantizer(std::vector<Column> columns, float input_scale, const Quantization& output, int lowest,
              int highest);

  /// Unsigned, and not yet clamped.
  int exactly(std::int32_t sum, int64_t column) const;

  // For each column, as fixed_point-inl.h has them.
  std::vector<float> multipliers;
  std::vector<float> offsets;
  std::vector<std::int32_t> bands;

  Quantization output;
  int lowest;
  int highest;

 private:
  std::vector<Column> columns_;
  double input_scale_;
};

}  // namespace sardonyx::onednn::simd
