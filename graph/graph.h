// A model as plain data: values, and the nodes between them in an order in which they can run.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/constant.h"
#include "graph/attribute.h"
#include "graph/operation.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

/// An index into `Graph::values`.
using ValueId = std::int32_t;
/// Stands for an optional input or output that a node leaves out.
inline constexpr ValueId kAbsent = -1;

/// The newest version of the default domain that we know.
inline constexpr int kLatestOpset = 29;

struct GraphValue {
  /// What the model says of it, which may be stale. Values that we add ourselves have no name.
  ValueInfo declared;
  /// Set for an initializer. If the value is also an input of the graph, a run may feed another.
  ConstantPtr constant;
};

/// A node of the model, after a pass has replaced it.
struct SourceNode {
  std::string label;
  std::string_view op;
};

/// Of attention whose kernel sizes the present keys and values, outputs 1 and 2, on each call. Its plan then
/// serves every length of the KV cache.
struct CachePorts {
  /// The input. The past values follow it.
  int past_key;
  /// A bit for each input whose size or content changes with that length, and which the kernel checks itself.
  std::uint32_t open_inputs;

  bool is_open(std::size_t input) const { return input < 32 && ((open_inputs >> input) & 1U) != 0; }
};

struct Node {
  std::string name;
  /// Empty for the default domain.
  std::string domain;
  std::string op_type;
  /// The version of `domain` that the model imports.
  int opset = kLatestOpset;
  /// The operator's own inputs, followed by the outer values that its subgraphs read. Listing those here
  /// spares every pass over the graph from looking into subgraphs.
  std::vector<ValueId> inputs;
  int capture_count = 0;
  std::vector<ValueId> outputs;
  Attributes attributes;
  /// Null until `ops::parse_operations` has run, and afterwards for an unsupported operator.
  std::shared_ptr<const Operation> op;
  /// Not 0 if the node is part of an operator that was replaced by its formula. Its parts share the number.
  int formula = 0;
  /// That operator, for messages.
  std::string_view part_of;
  /// What it stands for in `explain` and `compare`, if a pass has made it or merged others into it.
  std::vector<SourceNode> sources;
  /// Set last of all, when the graph is prepared for a backend.
  std::optional<CachePorts> cache;

  int own_input_count() const { return static_cast<int>(inputs.size()) - capture_count; }
  std::span<const ValueId> captures() const { return std::span(inputs).last(capture_count); }
  /// `kAbsent` past the operator's own inputs.
  ValueId input(int index) const { return index < own_input_count() ? inputs[index] : kAbsent; }
  ValueId output(int index) const { return index < std::ssize(outputs) ? outputs[index] : kAbsent; }
  bool is(std::string_view operator_name) const { return op && op->name() == operator_name; }
  std::vector<GraphPtr> subgraphs() const;
};

struct Graph {
  std::vector<GraphValue> values;
  /// Producers come before their consumers.
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// In a subgraph, the values that stand for the owning node's `captures()`, one for one.
  std::vector<ValueId> captures;

  ValueId add_value(GraphValue value);
  const std::string& name_of(ValueId value) const { return values[value].declared.name; }
};

/// The node's name, or for a node without one, that of its first output.
std::string label(const Graph& graph, const Node& node);
/// For messages: `node "/layer.0/Add" (Add, opset 17)`.
std::string describe(const Graph& graph, const Node& node);

}  // namespace sardonyx
