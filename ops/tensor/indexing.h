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

[[noreturn]] void refuse_index(int64_t index, int64_t size);

/// Counts a negative index from the end. Throws unless it is in [-size, size).
inline int64_t normalize_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) refuse_index(index, size);
  return index < 0 ? index + size : index;
}

}  // namespace sardonyx::ops
