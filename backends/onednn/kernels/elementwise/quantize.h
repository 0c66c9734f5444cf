// Between floats, 8-bit integers, and the 16-bit integers that exact products are made of.
#pragma once

#include <cstddef>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// Of int8 or uint8.
struct ByteQuantization {
  bool is_signed;
  int zero_point;

  int lowest() const { return is_signed ? -128 : 0; }
  int highest() const { return lowest() + 255; }
  int centred(std::byte quantized) const {
    return (std::to_integer<int>(quantized) ^ -lowest()) + lowest() - zero_point;
  }
};

/// As QuantizeLinear does it, to the bit.
void quantize(const float* from, int64_t count, float scale, ByteQuantization quantization, std::byte* to);
void dequantize(const std::byte* from, int64_t count, float scale, ByteQuantization quantization, float* to);

/// Takes off the zero point.
void centre(const std::byte* from, int64_t count, ByteQuantization quantization, std::int16_t* to);
/// Recovers the centred integers that DequantizeLinear multiplied by `scale`.
void recover_quantized(const float* from, int64_t count, float scale, std::int16_t* to);

/// The scales of a QLinearConv or a QLinearMatMul.
struct Requantization {
  /// One for each column, as are `weight_scales`.
  const double* bias;
  double input_scale;
  const double* weight_scales;
  double output_scale;
  ByteQuantization quantization;
};

/// Replaces a row of sums by the quantised result. It works in double, as the reference backend does.
void requantize(std::int32_t* sums, int64_t count, const Requantization& by);

}  // namespace sardonyx::onednn::simd
