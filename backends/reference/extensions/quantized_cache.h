// The rows of a quantised KV cache. A value is what is stored times a scale.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "backends/reference/attention/head_rows.h"
#include "core/convert.h"

namespace sardonyx::reference {

/// All spans hold whole rows of one head.
struct QuantizedCache {
  /// `offset` is that of a row in the cache.
  void read(const Tensor& cache, int64_t offset, std::span<double> quantized) const {
    if (!is_packed()) return widen<double>(cache, offset, quantized);
    const std::span<const std::uint8_t> bytes = cache.data<std::uint8_t>().subspan(offset);
    for (int64_t i = 0; i < std::ssize(quantized); ++i)
      quantized[i] = static_cast<double>((bytes[byte_of(i)] >> shift_of(i) & 15) - kPackedZero);
  }

  /// The cache must have zeros there.
  void write(std::span<const double> quantized, Tensor& cache, int64_t offset) const {
    if (!is_packed()) return narrow<double>(quantized, cache, offset);
    const std::span<std::uint8_t> bytes = cache.mutable_data<std::uint8_t>().subspan(offset);
    for (int64_t i = 0; i < std::ssize(quantized); ++i)
      bytes[byte_of(i)] |= (static_cast<int>(quantized[i]) + kPackedZero) << shift_of(i);
  }

  void quantize(int64_t head, std::span<double> values) const {
    std::vector<double> quantized(values.size());
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const double scale = scale_of(head, i);
      quantized[i] = saturate(values[i] / (scale == 0 ? 1 : scale));
    }
    if (type == ElementType::Float8E4M3FN)
      quantized = widen<double>(make_tensor<double>(type, {std::ssize(quantized)}, quantized));
    std::ranges::copy(quantized, values.begin());
  }

  void dequantize(int64_t head, std::span<double> quantized) const {
    for (int64_t i = 0; i < std::ssize(quantized); ++i) quantized[i] *= scale_of(head, i);
  }

  /// A uint8 holds two values of 4 bits, the first in its low half.
  ElementType type;
  int64_t row_size;
  std::vector<double> scales;
  /// Of `scales`, and 0 where they repeat.
  int64_t head_stride, channel_stride;

 private:
  static constexpr int kPackedZero = 8;

  bool is_packed() const { return type == ElementType::UInt8; }
  int64_t byte_of(int64_t i) const { return i / row_size * ceil_div(row_size, 2) + i % row_size / 2; }
  int shift_of(int64_t i) const { return i % row_size % 2 == 0 ? 0 : 4; }
  double scale_of(int64_t head, int64_t i) const {
    return scales[head * head_stride + i % row_size * channel_stride];
  }

  double saturate(double quotient) const {
    if (type == ElementType::Float8E4M3FN) return std::clamp(quotient, -448.0, 448.0);
    const double half_range = is_packed() ? kPackedZero : 128;
    return std::isnan(quotient) ? 0 : std::clamp(std::nearbyint(quotient), -half_range, half_range - 1);
  }
};

}  // namespace sardonyx::reference
