#pragma once

#include <cstdint>

#include "sardonyx/element_type.h"

namespace sardonyx::ops {

struct SequenceEmpty {
  ElementType element;
};

struct SplitToSequence {
  std::int64_t axis;
  /// The items lose the axis, on which each has size 1.
  bool drop_axis;
};

struct ConcatFromSequence {
  std::int64_t axis;
  /// The items are stacked along an axis that they do not have.
  bool new_axis;
};

}  // namespace sardonyx::ops
