// A lane is what an operator such as Softmax works on: the elements of an [outer, length, inner] array that
// differ only along `length`. Lanes are numbered in row-major order of [outer, inner].
#pragma once

#include <span>

#include "core/function_ref.h"
#include "core/shape.h"

namespace sardonyx::reference {

/// Calls `transform(number, lane)` for each lane of `from`, on all threads, and stores what it leaves in the
/// lane in `to`, unless that is null.
void transform_lanes(const Tensor& from, AxisSplit split, Tensor* to,
                     FunctionRef<void(int64_t, std::span<double>)> transform);

}  // namespace sardonyx::reference
