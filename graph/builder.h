// Makes graphs in code:
//
//   GraphBuilder builder;
//   const ValueId x = builder.input("x", ElementType::Float32, {"batch", 96});
//   const ValueId w = builder.constant(Tensor(ElementType::Float32, {96, 10}));
//   builder.output(builder.node("Softmax", {builder.node("MatMul", {x, w})}, {{"axis", 1}}), "y");
//   Graph graph = builder.build();
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "sardonyx/value.h"

namespace sardonyx {

/// A size as one writes it: a number, a symbol, or "?" for an unknown.
struct DeclaredSize : Dimension {
  DeclaredSize(std::integral auto number) : Dimension{.size = number} {}
  DeclaredSize(const std::string& symbol) : Dimension{.expression = symbol == "?" ? "" : symbol} {}
  DeclaredSize(const char* symbol) : DeclaredSize(std::string(symbol)) {}
};

class GraphBuilder {
 public:
  /// Every node gets this opset version, whatever its domain.
  explicit GraphBuilder(int opset = kLatestOpset) : opset_(opset) {}

  ValueId input(std::string name, ElementType type, const std::vector<DeclaredSize>& shape);
  ValueId input(ValueInfo declared);
  /// An input declared with the type of `example`, and with its shape if it is a tensor.
  ValueId input_like(std::string name, const Value& example);
  ValueId constant(const Tensor& tensor, std::string name = {});
  /// In a subgraph: stands for the next of the `captures` given to the node that owns it.
  ValueId capture();

  /// Adds a node with one output. `op` starts with its domain unless that is the default.
  ValueId node(std::string_view op, std::vector<ValueId> inputs, Attributes attributes = {});
  std::vector<ValueId> node_with_outputs(int output_count, std::string_view op, std::vector<ValueId> inputs,
                                         Attributes attributes = {},
                                         const std::vector<ValueId>& captures = {});

  /// Makes `value` an output, under a new name if one is given.
  void output(ValueId value, std::string name = {});
  /// Records what the model claims about a value, as ONNX's `value_info` does.
  void declare(ValueId value, ElementType type, const std::vector<DeclaredSize>& shape);

  /// The nodes' attributes are still to be parsed, by `ops::parse_operations`.
  Graph build() const { return graph_; }
  GraphPtr build_subgraph() const { return std::make_shared<Graph>(graph_); }

 private:
  ValueId add_value(std::string name);

  int opset_;
  Graph graph_;
};

}  // namespace sardonyx
