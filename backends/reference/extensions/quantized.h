#pragma once

#include "ops/extensions/quantized.h"
#include "sardonyx/tensor.h"

namespace sardonyx::reference {

/// Of one block of one column. `zero_points` is null if the node has none.
double zero_point_of(const ops::MatMulNBits& op, const Tensor* zero_points, int64_t column, int64_t block);

}  // namespace sardonyx::reference
