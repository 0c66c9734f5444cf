#pragma once

#include <cstdint>
#include <span>

#include "core/indexing/broadcast.h"

namespace sardonyx::ops {

/// Every Reduce operator. The axes are the optional input 1 in every version.
struct Reduce {
  bool keep_dims = true;
  /// An empty or absent list of axes means none of them, where it would have meant all.
  bool noop_with_empty_axes = false;

  /// The axes that are reduced, given those listed. Throws for one that is out of range or repeated.
  AxisSet reduced_axes(std::span<const std::int64_t> listed, int rank) const;
};

/// ArgMax and ArgMin.
struct ArgExtreme {
  std::int64_t axis = 0;
  bool keep_dims = true;
  bool select_last_index = false;
};

/// CumSum and CumProd.
struct Cumulative {
  bool exclusive = false;
  bool reverse = false;
};

struct LogCumSumExp {
  std::int64_t axis = 0;
};

}  // namespace sardonyx::ops
