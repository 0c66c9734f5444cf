#pragma once

#include <optional>
#include <vector>

#include "core/constant.h"
#include "graph/symbolic/dim.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

/// Integer and bool tensors up to this size have their elements tracked as symbolic values.
inline constexpr int64_t kMaxTrackedElements = 128;

/// A shape with gaps, for sizes that differ between a sequence's tensors or that cannot leave a subgraph.
using PartialDims = std::vector<std::optional<Dim>>;

/// What is known about one value so far.
struct Fact {
  ValueType type;
  /// Of a tensor. Absent while the rank is unknown.
  std::optional<Dims> shape;
  /// Of a small integer or bool tensor, in row-major order.
  std::optional<Dims> elements;
  /// Of a tensor whose whole content is known.
  ConstantPtr constant;
  /// Of a sequence.
  std::optional<Dim> length;
  /// What the shapes of a sequence's tensors have in common.
  std::optional<PartialDims> item_shape;
};

}  // namespace sardonyx
