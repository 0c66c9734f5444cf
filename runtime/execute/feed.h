#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "sardonyx/session.h"

namespace sardonyx {

/// A run's inputs, in the graph's order.
struct Feed {
  std::vector<ValueId> inputs;
  std::vector<Value> values;
};

/// Throws unless the value has the declared type and shape.
Value checked_input(const Value& value, const ValueInfo& declared);

/// Matches named values to a graph's inputs.
class Feeder {
 public:
  explicit Feeder(const Graph& graph);

  /// Throws for an input that is unknown, repeated, missing, or not of the declared type and shape.
  /// `state` are more inputs, whose memory the outputs may share.
  Feed feed(const std::vector<NamedValue>& given, std::span<const NamedValue> state = {}) const;

 private:
  const Graph& graph_;
  std::unordered_map<std::string_view, std::size_t> position_of_;
};

}  // namespace sardonyx
