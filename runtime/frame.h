#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/shapes/sizing.h"
#include "sardonyx/value.h"

namespace sardonyx {

/// The values of one run that no arena holds: inputs, outputs, and what passes from one plan to the next.
/// Each has a fixed address, which plans keep.
class Frame {
 public:
  explicit Frame(const Graph& graph) : graph_(graph), slots_(graph.values.size()) {}

  Value& at(ValueId value);

  /// For a value that followed from shapes alone, so that later plans may compute shapes from it too.
  void set_folded(ValueId value, const ConstantPtr& constant);
  /// The type and shape, and the content if it is constant or folded.
  SizedValue sized(ValueId value) const;
  /// The same as `sized(value) == expected`, comparing contents, without building anything.
  bool matches(ValueId value, const SizedValue& expected) const;

  void release(ValueId value);
  void release_all();

 private:
  struct Slot {
    Value value;
    ConstantPtr folded;
  };

  const Graph& graph_;
  std::vector<Slot> slots_;
};

}  // namespace sardonyx
