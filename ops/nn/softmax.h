#pragma once

#include "core/shape.h"

namespace sardonyx::ops {

/// Also of LogSoftmax and Hardmax.
struct Softmax {
  int64_t axis;
  /// Before opset 13, all the axes from `axis` on count as one.
  bool flatten;

  /// The input as [outer, length, inner], to be normalised along `length`.
  AxisSplit split(ShapeView shape) const;
};

}  // namespace sardonyx::ops
