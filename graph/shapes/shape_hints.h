#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace sardonyx {

/// What a value will look like in any valid run, as far as that is one fixed type and shape.
struct ShapeHint {
  ValueType type;
  /// Absent when the rank is unknown. `kVaries` for a size that is not one fixed number.
  std::optional<Shape> shape;

  static constexpr std::int64_t kVaries = -1;
};

/// A hint for each of `graph.values`, from the constants, the declarations of `graph.inputs`, and `captures`,
/// which has an entry for each of `graph.captures`. Nodes that contradict their inputs are passed over.
std::vector<ShapeHint> shape_hints(const Graph& graph, std::span<const ShapeHint> captures = {});

/// Which of a value's sizes, and of its elements if it is a small tensor of integers, equal others in any
/// valid run. One that is fixed, and not negative, is itself. The rest are negative, and equal where they
/// certainly are.
struct SizeIdentities {
  std::optional<Ints> shape;
  std::optional<Ints> elements;
};

/// For each of `graph.values`, from the same as `shape_hints`.
std::vector<SizeIdentities> size_identities(const Graph& graph, std::span<const ShapeHint> captures = {});

}  // namespace sardonyx
