// Loops over 8-bit tensors, other than their products. `flip` is as in `Quantization`.
#pragma once

#include "backends/onednn/kernels/quantized/quantize.h"
#include "backends/onednn/kernels/tensor/reduce.h"

namespace sardonyx::onednn::simd {

/// Replaces each byte by the entry of a table of 256.
void look_up(const std::uint8_t* from, int64_t count, const std::uint8_t* table, std::uint8_t* to);

// Of the grid's rows, column by column.
void find_maxima(const RowGrid<std::uint8_t>& grid, int64_t columns, std::uint8_t flip, std::uint8_t* to);
/// The dequantised sums, over `divisor`. The grid has at most 2^23 rows.
void find_means(const RowGrid<std::uint8_t>& grid, int64_t columns, const Quantization& by, float divisor,
                float* to);

std::int32_t sum_of(const std::uint8_t* from, int64_t count, std::uint8_t flip = 0);

/// Puts each four rows side by side, as a panel has them, and sums each column. The rows are whole vectors of
/// floats wide, and are int8 once `flip` is applied.
void interleave_groups(Rows<const std::uint8_t> from, int64_t groups, std::uint8_t flip, std::int8_t* to,
                       std::int32_t* sums);

}  // namespace sardonyx::onednn::simd
