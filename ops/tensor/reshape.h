#pragma once

#include <cstdint>
#include <utility>

#include "core/shape.h"

namespace sardonyx::ops {

struct Reshape {
  /// A 0 in the target is a size, rather than a copy of the input's.
  bool allow_zero;
};

struct Flatten {
  int64_t axis;
};

/// The operator Shape.
struct ShapeOf {
  int64_t start;
  int64_t end;

  /// The axes that it reports for a tensor of this rank, from `first` up to but not including `second`.
  std::pair<int64_t, int64_t> axes(int64_t rank) const;
};

}  // namespace sardonyx::ops
