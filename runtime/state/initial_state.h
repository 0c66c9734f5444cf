// What a state is before the first run, as far as the model says.
#pragma once

#include <optional>
#include <span>

#include "graph/shapes/shape_hints.h"
#include "sardonyx/session.h"

namespace sardonyx {

/// The axis along which the state that `output` feeds to `input` grows from run to run, if it does.
std::optional<int> length_axis_of(const Graph& graph, ValueId input, ValueId output);

class InitialStates {
 public:
  explicit InitialStates(const Graph& graph) : graph_(graph) {}

  /// The input's initializer, or zeros that have a length of 0. Sizes that the model leaves open follow from
  /// the run's `given` inputs.
  Value make(ValueId input, std::optional<int> length_axis, std::span<const NamedValue> given);

 private:
  int64_t size_of(ValueId input, std::size_t axis, std::span<const NamedValue> given);

  const Graph& graph_;
  std::optional<std::vector<ShapeHint>> hints_;
};

}  // namespace sardonyx
