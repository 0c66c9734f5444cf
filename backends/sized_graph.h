#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/shapes/sizing.h"

namespace sardonyx {

/// A segment of a graph for one set of input shapes: every size is a number, and the arithmetic that
/// computed sizes is gone. Backends match their patterns here, so a fusion never rests on a guess.
class SizedGraph {
 public:
  struct Entry : SizedValue {
    /// Null for a value that is constant or comes from before this segment.
    const Node* producer = nullptr;
    /// A node is listed once for each of its inputs that is this value.
    std::vector<const Node*> readers;
    /// It is an output of the graph, or is read after this segment.
    bool escapes = false;
  };

  explicit SizedGraph(const Graph& graph) : graph_(graph), entries_(graph.values.size()) {}

  const Graph& graph() const { return graph_; }
  /// The nodes that have to run, in order.
  const std::vector<const Node*>& nodes() const { return nodes_; }

  const Entry& operator[](ValueId value) const { return entries_[value]; }
  const Shape& shape(ValueId value) const { return *entries_[value].shape; }
  /// A constant of the model, the same for every input shape, and so worth packing.
  bool is_weight(ValueId value) const { return value != kAbsent && graph_.values[value].constant != nullptr; }
  /// The node that reads `value`, if nothing else needs it.
  const Node* only_reader(ValueId value) const;

  // For the runtime, which fills it in. One object serves for segment after segment.
  void clear();
  void set_value(ValueId value, SizedValue sized, bool escapes);
  void add_node(const Node& node);

 private:
  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::vector<Entry> entries_;
  std::vector<ValueId> in_use_;
};

}  // namespace sardonyx
