#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "sardonyx/session.h"

namespace sardonyx {

/// The caller's buffers for one run's outputs.
class Destinations {
 public:
  Destinations() = default;
  /// Throws unless each buffer is for an output of its own, and overlaps no other and no input.
  Destinations(const Graph& graph, std::span<const OutputBuffer> buffers, std::span<const NamedValue> inputs);

  /// A tensor in the buffer for `value`, if it has one. Throws when the tensor does not suit that buffer.
  std::optional<Tensor> place(ValueId value, ElementType type, const Shape& shape) const;

  /// `result` in the buffer for `value`, copied if it is not there yet. Without a buffer, in memory of its
  /// own.
  Value deliver(ValueId value, const Value& result) const;

 private:
  const OutputBuffer* find(ValueId value) const;

  std::vector<std::pair<ValueId, const OutputBuffer*>> buffers_;
};

}  // namespace sardonyx
