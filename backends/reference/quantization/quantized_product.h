// What the quantized convolutions and matrix products do before and after they multiply.
#pragma once

#include <span>

#include "core/run_context.h"
#include "core/shape.h"

namespace sardonyx::reference {

/// `values - zero_point` as int16, or as float64 for float8 values. The zero point may be null, and is read
/// as having `shape`, which broadcasts to that of `values`.
Tensor without_zero_point(const Tensor& values, const Tensor* zero_point, const Shape& shape,
                          const RunContext& context);

/// Stores `values / scale + zero_point`, rounded to even and saturated, `offset` elements into `to`.
void store_quantized(std::span<double> values, const Tensor& scale, const Tensor& zero_point, Tensor& to,
                     int64_t offset);

}  // namespace sardonyx::reference
