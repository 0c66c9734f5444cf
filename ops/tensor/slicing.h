#pragma once

#include "core/indexing/strided_view.h"
#include "graph/attribute.h"
#include "graph/symbolic/dim.h"

namespace sardonyx::ops {

struct Concat {
  int64_t axis;
};

struct Split {
  int64_t axis;
  /// Without a list of sizes: whether the last part may be smaller than the others.
  bool uneven;
};

/// The sizes of `count` parts of `total`, all equal but for a smaller last one.
Dims equal_parts(Dim total, int count);

/// Applies Slice's inputs, which the shape rule has accepted, to a view of its data.
void slice_view(StridedView& view, const Ints& starts, const Ints& ends, const Ints& axes, const Ints& steps);

}  // namespace sardonyx::ops
