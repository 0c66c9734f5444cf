// Weights of a few bits each, packed into bytes. A block of neighbours shares a scale.
#pragma once

#include <string_view>

#include "core/shape.h"

namespace sardonyx::ops {

/// The weights, scales and zero points each have a row for each column of the result, packed from the lowest
/// bit up. Empty weights stand for a product of zeros, as in an adapter that is switched off.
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

/// bitsandbytes' format. The blocks run through the whole matrix, and a byte has its first code in its high
/// half.
struct MatMulBnb4 {
  static constexpr std::string_view kName = "com.microsoft.MatMulBnb4";

  int64_t depth;
  int64_t columns;
  int64_t block_size;
  /// NF4, or else FP4.
  bool is_normal_float;
  /// What is stored is [columns, depth].
  bool transposed;
};

/// A column of the weights is a row of blocks. Each is a float32 scale, perhaps a byte for a zero point, and
/// the weights: in each 16 bytes, 16 in the low halves and then 16 in the high halves.
struct MatMulFpQ4 {
  static constexpr std::string_view kName = "com.microsoft.MatMulFpQ4";

  int64_t block_size;
  bool has_zero_point;

  int64_t header_bytes() const { return has_zero_point ? 5 : 4; }
  int64_t bytes_per_block() const { return header_bytes() + block_size / 2; }
};

/// Data of uint8 is packed along its last axis, and so are its zero points. Data of floats has no zero
/// points, and its scales may be broadcast.
struct GatherBlockQuantized {
  static constexpr std::string_view kName = "com.microsoft.GatherBlockQuantized";

  int64_t gather_axis;
  int64_t quantize_axis;
  int bits;
  /// 0 when the whole axis is one block.
  int64_t block_size;
};

}  // namespace sardonyx::ops
