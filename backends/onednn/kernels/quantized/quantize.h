// Between floats and 8-bit integers, with the reference backend's results to the bit.
#pragma once

#include <utility>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// Kernels see int8 as uint8, with 128 added to the elements and to their zero point.
struct Quantization {
  float scale = 1;
  /// From 0 to 255.
  int zero_point = 0;
  /// The bits that differ between a stored byte and its unsigned value: 0x80 for int8.
  std::uint8_t flip = 0;
};

/// NaN becomes a stored 0.
void quantize(Rows<const float> from, int64_t rows, int64_t columns, const Quantization& by,
              Rows<std::uint8_t> to);

void dequantize(Rows<const std::uint8_t> from, int64_t rows, int64_t columns, const Quantization& by,
                Rows<float> to);

struct QuantizedRun {
  const std::uint8_t* data;
  Quantization by;
};

/// Dequantises both, adds or multiplies them, and quantises that, all in registers. Each quotient must be a
/// number below 2^22.
void combine_bytes(bool multiplies, const QuantizedRun& a, const QuantizedRun& b, int64_t count,
                   const Quantization& by, std::uint8_t* to);

void dequantize(const std::int32_t* from, int64_t count, float scale, float* to);

/// The least and the greatest of the numbers and 0. Both are NaN if one of the numbers is.
std::pair<float, float> find_range(const float* from, int64_t count);

}  // namespace sardonyx::onednn::simd
