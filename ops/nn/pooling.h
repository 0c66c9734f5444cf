#pragma once

#include "ops/nn/window.h"

namespace sardonyx::ops {

/// Of every pooling operator, and of MaxUnpool. The global ones leave `window` empty.
struct Pool {
  WindowAttributes window;
  /// AveragePool divides by the cells of the padding too.
  bool count_include_pad = false;
  /// MaxPool's indices count the spatial axes with the first one fastest.
  bool column_major = false;
  /// The exponent of LpPool and GlobalLpPool.
  double p = 2;
};

}  // namespace sardonyx::ops
