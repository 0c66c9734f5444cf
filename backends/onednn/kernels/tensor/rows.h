// Kernels that treat each row of a matrix as a whole. `to` may be `from`.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

void softmax_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);
/// The same down each column.
void softmax_columns(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);

/// Exact to float32's precision also where the result is near 0, as a confident class's is.
void log_softmax_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);
/// The same down each column.
void log_softmax_columns(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);

/// `x / sqrt(mean(x^2) + epsilon)`, after taking off the row's mean if `centre` is set.
void normalize_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns, bool centre,
                    float epsilon);

}  // namespace sardonyx::onednn::simd
