// Weights of a few bits each, packed into bytes from the lowest bit up. A block of neighbours shares a scale
// and a zero point.
#pragma once

#include <string_view>

#include "core/shape.h"

namespace sardonyx::ops {

/// The weights, scales and zero points each have a row for each column of the result.
struct MatMulNBits {
  static constexpr std::string_view kName = "com.microsoft.MatMulNBits";
  static constexpr int kWeights = 1, kScales = 2, kZeroPoints = 3, kBlockIndices = 4, kBias = 5;

  int64_t depth;
  int64_t columns;
  int bits;
  int64_t block_size;

  int64_t blocks() const { return ceil_div(depth, block_size); }
  int64_t bytes_per_column() const { return blocks() * block_size * bits / 8; }
  /// Unless they are floats.
  int64_t zero_point_bytes_per_column() const { return ceil_div(blocks() * bits, 8); }
};

/// Data of uint8 is packed along its last axis, and so are its zero points.
struct GatherBlockQuantized {
  static constexpr std::string_view kName = "com.microsoft.GatherBlockQuantized";

  int64_t gather_axis;
  int64_t quantize_axis;
  int bits;
  int64_t block_size;
};

}  // namespace sardonyx::ops
