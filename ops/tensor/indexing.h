#pragma once

#include "core/shape.h"

namespace sardonyx::ops {

/// Gather and GatherElements.
struct Gather {
  int64_t axis;
};

struct GatherND {
  int64_t batch_rank;
};

enum class ScatterReduction { None, Add, Multiply, Max, Min, Mean };

/// Scatter, ScatterElements and ScatterND, which has no axis.
struct Scatter {
  int64_t axis;
  ScatterReduction reduction;
};

struct TensorScatter {
  int64_t axis;
  bool circular;
};

/// Counts a negative index from the end. Throws unless it is in [-size, size).
int64_t normalize_index(int64_t index, int64_t size);

}  // namespace sardonyx::ops
