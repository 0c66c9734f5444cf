// Products that multiply a block's codes as they are, and scale its sums. The weights are `simd::BitPanel`s
// without a codebook. Both run on all threads, unless called from one of them.
#pragma once

#include "backends/onednn/kernels/gemm/weights.h"

namespace sardonyx::onednn {

/// Rounds each block of a row to int8, if the rows are finite. For codes of 4 bits.
void multiply_in_int8(const Weights& weights, const FloatProduct& product,
                      FunctionRef<void(const Block&)> on_block);

/// On AMX, and yet with nothing rounded: a float is the sum of three bfloat16, and a code less a whole zero
/// point is one. For blocks of at least 32.
void multiply_in_three_terms(const Weights& weights, const FloatProduct& product,
                             FunctionRef<void(const Block&)> on_block);

}  // namespace sardonyx::onednn
