// What Resize and GridSample share: an output element is a weighted sum of input elements, or a copy of one.
#pragma once

#include <span>

#include "core/shape.h"
#include "ops/nn/resize.h"
#include "sardonyx/tensor.h"

namespace sardonyx::reference {

/// One term of such a sum.
struct Tap {
  int64_t index;
  double weight;
};

/// How much an input element counts at some distance from the point that is sampled.
struct Filter {
  /// Linear or Cubic.
  ops::Interpolation mode;
  /// The `a` of Keys's cubic convolution.
  double cubic_coefficient = -0.75;

  /// The weight is 0 from this distance on.
  double radius() const { return mode == ops::Interpolation::Cubic ? 2 : 1; }
  double weight(double distance) const;
};

/// Sets `to[to_offset + i]` to `from[from_offset + offsets[i]]`, for any type. A negative offset gives zero.
void pick_elements(const Tensor& from, int64_t from_offset, std::span<const int64_t> offsets, Tensor& to,
                   int64_t to_offset);

}  // namespace sardonyx::reference
