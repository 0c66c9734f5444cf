// The ways into and out of a product in bfloat16.
#pragma once

#include "backends/onednn/kernels/gemm/microkernel.h"

namespace sardonyx::onednn::simd {

void round_rows(Rows<const float> from, Rows<std::uint16_t> to, int64_t rows, int64_t columns);

/// From a panel of floats with an even number of rows, which are whole vectors. Ties go away from zero, so
/// that `low_halves`, unless it is null, can get what it takes to restore a finite float.
void round_panel(Rows<const float> from, int64_t rows, std::uint16_t* to,
                 std::uint16_t* low_halves = nullptr);

inline std::uint32_t restored_bits(std::uint32_t rounded, std::uint32_t low_half) {
  return (rounded - (low_half >> 15U)) << 16U | low_half;
}

/// Writes each block of a row three times, as terms whose sum is the float. The last block is filled with
/// zeros.
void split_rows(Rows<const float> from, int64_t rows, int64_t k, int64_t block_size, Rows<std::uint16_t> to);

/// Adds each row of `sums`, which is whole vectors, times `scales`, to that of `totals`.
void add_scaled(Rows<const float> sums, int64_t rows, const float* scales, float* totals);

/// For one panel's accumulators, in rows of whole vectors, that a microkernel has left as they are.
void store_sums(Rows<const float> sums, int64_t rows, int64_t columns, const TileEpilogue& epilogue,
                Rows<float> to);

}  // namespace sardonyx::onednn::simd
