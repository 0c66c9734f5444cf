#pragma once

#include <optional>

#include "core/shape.h"

namespace sardonyx::ops {

/// The result is always sorted, which is one of the orders that sorted=0 allows.
struct TopK {
  int64_t axis;
  bool largest;
};

struct Unique {
  /// Absent means that the input is flattened.
  std::optional<int64_t> axis;
  /// Otherwise the results are in the order of their first occurrence.
  bool sorted;
};

struct Compress {
  /// Absent means that the input is flattened.
  std::optional<int64_t> axis;
};

}  // namespace sardonyx::ops
