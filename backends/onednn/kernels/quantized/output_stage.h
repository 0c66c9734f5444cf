// What becomes of an integer product's accumulators.
#pragma once

#include "backends/onednn/kernels/block.h"
#include "backends/onednn/kernels/gemm/microkernel.h"
#include "backends/onednn/kernels/quantized/requantizer.h"

namespace sardonyx::onednn::simd {

/// The accumulators of a block. Two vectors after each row may be read.
struct IntegerSums {
  Rows<std::int32_t> data;
  Block block;
  /// The input's zero point times these is still to be taken off the block's columns. Null if not.
  const std::int32_t* column_sums = nullptr;
  int input_zero_point = 0;
  /// The depthwise kernel leaves whole numbers as floats.
  bool are_floats = false;
};

/// Takes `row_sums[row] * zero_points[column]` off each. Both start at the block.
void subtract_weight_zero_points(const IntegerSums& sums, Rows<const std::int32_t> row_sums,
                                 const std::int32_t* zero_points);

// `to` and `epilogue` start at the block. `to` may be the sums' own memory if it has four bytes.
void store_as_integers(const IntegerSums& sums, Rows<std::int32_t> to);
/// `scales` has one for each column of the whole result.
void store_as_floats(const IntegerSums& sums, const float* scales, const TileEpilogue& epilogue,
                     Rows<float> to);
void store_as_bytes(const IntegerSums& sums, const Requantizer& by, Rows<std::uint8_t> to);

}  // namespace sardonyx::onednn::simd
