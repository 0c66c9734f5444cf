// Shape rules applied to one node at a time with concrete shapes, which is how the runtime sizes outputs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/constant.h"
#include "graph/graph.h"

namespace sardonyx {

/// What is known about a value once the shapes of a run's inputs are.
struct SizedValue {
  ValueType type;
  /// Absent for anything but a tensor, and when a size depends on data that is not known.
  std::optional<Shape> shape;
  /// Set when the content is known too.
  ConstantPtr constant;
};

/// Reuses its memory from node to node. Not for sharing between threads.
class Sizer {
 public:
  Sizer();
  ~Sizer();

  /// `inputs` has an entry for each of `node.inputs`, null where that is absent; the result has one for each
  /// of `node.outputs`. An output's `constant` is set when the rule knows all its elements, as Shape's does.
  /// Throws when the inputs do not suit the operator, with a message to which the caller adds the node.
  std::vector<SizedValue> size_outputs(const Node& node, std::span<const SizedValue* const> inputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sardonyx
