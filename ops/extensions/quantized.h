// Weights of a few bits each, packed into bytes. A block of neighbours shares a scale.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "core/shape.h"
#include "graph/operation.h"

namespace sardonyx::ops {

/// What each code of 4 bits stands for.
using Codebook = std::array<float, 16>;

/// bitsandbytes' FP4: a sign bit, and the magnitudes 0, 1/16, 8, 12, 4, 6, 2 and 3 over the largest of them.
inline constexpr Codebook kFp4{0,     1 / 192.F,  2 / 3.F,  1,  1 / 3.F,  0.5F,  1 / 6.F,  0.25F,
                               -0.0F, -1 / 192.F, -2 / 3.F, -1, -1 / 3.F, -0.5F, -1 / 6.F, -0.25F};
/// Quantiles of the normal distribution, as QLoRA defines them.
inline constexpr Codebook kNf4{
    -1,         -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
    0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1};
inline constexpr Codebook kFloat4E2M1{0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};

/// One of a row of numbers of at most 8 bits each, which are packed from the lowest bit up.
inline int packed_value(const std::byte* row, std::int64_t index, int bits) {
  const std::byte* first = row + index * bits / 8;
  const auto shift = static_cast<int>(index * bits % 8);
  const int next = shift + bits > 8 ? std::to_integer<int>(first[1]) : 0;
  return (std::to_integer<int>(first[0]) | next << 8) >> shift & ((1 << bits) - 1);
}

/// The weights, scales and zero points each have a row for each column of the result, packed from the lowest
/// bit up. Empty weights stand for a product of zeros, as in an adapter that is switched off.
struct MatMulNBits {
  static constexpr std::string_view kName = "com.microsoft.MatMulNBits";
  static constexpr int kWeights = 1, kScales = 2, kZeroPoints = 3, kBlockIndices = 4, kBias = 5;

  int64_t depth;
  int64_t columns;
  int bits;
  int64_t block_size;
  /// Its `accuracy_level` permits that for the input, and never requires it.
  bool allows_int8 = false;
  /// Only a pass sets it. It takes the place of the zero points.
  const Codebook* codebook = nullptr;

  int64_t blocks() const { return ceil_div(depth, block_size); }
  int64_t bytes_per_column() const { return blocks() * block_size * bits / 8; }
  /// Unless they are floats.
  int64_t zero_point_bytes_per_column() const { return ceil_div(blocks() * bits, 8); }
};

std::shared_ptr<const Operation> make_operation(const MatMulNBits& product);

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
