#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/shapes/shape_hints.h"

namespace sardonyx::passes {

/// What holds for a graph's values in every valid run. It is inferred only if a pass asks.
class Facts {
 public:
  /// Gives the facts of the graph's captures.
  using Captures = std::function<std::vector<ShapeHint>()>;

  explicit Facts(const Graph& graph, Captures captures = {})
      : graph_(graph), captures_(std::move(captures)) {}

  /// Says nothing of a value that is newer than the inference, unless it is a constant.
  ShapeHint of(ValueId value);
  /// Infers again for a newer value.
  ElementType type_of(ValueId value);
  /// Of the values that are not newer than the first such question.
  const SizeIdentities& identities_of(ValueId value);
  /// For after an edit that brings many new values.
  void forget() {
    hints_.reset();
    identities_.reset();
  }

 private:
  const Graph& graph_;
  Captures captures_;
  std::optional<std::vector<ShapeHint>> hints_;
  std::optional<std::vector<SizeIdentities>> identities_;
};

}  // namespace sardonyx::passes
