// Copies of floats. Their source need not be aligned, not even to four bytes.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

void copy_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);

/// From float16, or from bfloat16.
void widen_rows(Rows<const std::uint16_t> from, bool is_bfloat16, Rows<float> to, int64_t rows,
                int64_t columns);

/// `rows` and `columns` are those of `from`.
void transpose(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);

}  // namespace sardonyx::onednn::simd
