#include "graph/builder.h"

#include <fmt/format.h>

#include "graph/operator_name.h"

namespace sardonyx {

ValueId GraphBuilder::input(std::string name, ElementType type, const std::vector<DeclaredSize>& shape) {
  const ValueId value = input({.name = std::move(name)});
  declare(value, type, shape);
  return value;
}

ValueId GraphBuilder::input(ValueInfo declared) {
  return graph_.inputs.emplace_back(graph_.add_value({.declared = std::move(declared)}));
}

ValueId GraphBuilder::input_like(std::string name, const Value& example) {
  if (!example.is_tensor()) return input({.name = std::move(name), .type = example.type()});
  return input(std::move(name), example.tensor().type(), {example.shape().begin(), example.shape().end()});
}

ValueId GraphBuilder::constant(const Tensor& tensor, std::string name) {
  const ValueId value = add_value(std::move(name));
  graph_.values[value].constant = make_constant(tensor);
  return value;
}

ValueId GraphBuilder::capture() { return graph_.captures.emplace_back(add_value({})); }

ValueId GraphBuilder::node(std::string_view op, std::vector<ValueId> inputs, Attributes attributes) {
  return node_with_outputs(1, op, std::move(inputs), std::move(attributes)).front();
}

std::vector<ValueId> GraphBuilder::node_with_outputs(int output_count, std::string_view op,
                                                     std::vector<ValueId> inputs, Attributes attributes,
                                                     const std::vector<ValueId>& captures) {
  const auto [domain, op_type] = OperatorName(op);
  Node node{.domain = domain,
            .op_type = op_type,
            .opset = opset_,
            .inputs = std::move(inputs),
            .capture_count = static_cast<int>(captures.size()),
            .attributes = std::move(attributes)};
  node.name = fmt::format("{}_{}", node.op_type, graph_.nodes.size());
  node.inputs.insert(node.inputs.end(), captures.begin(), captures.end());
  for (int i = 0; i < output_count; ++i) node.outputs.push_back(add_value({}));
  return graph_.nodes.emplace_back(std::move(node)).outputs;
}

void GraphBuilder::output(ValueId value, std::string name) {
  if (!name.empty()) graph_.values[value].declared.name = std::move(name);
  graph_.outputs.push_back(value);
}

void GraphBuilder::declare(ValueId value, ElementType type, const std::vector<DeclaredSize>& shape) {
  ValueInfo& declared = graph_.values[value].declared;
  declared.type = {.kind = ValueKind::Tensor, .element = type};
  declared.shape.emplace(shape.begin(), shape.end());
}

ValueId GraphBuilder::add_value(std::string name) {
  if (name.empty()) name = fmt::format("value_{}", graph_.values.size());
  return graph_.add_value({.declared = {.name = std::move(name)}});
}

}  // namespace sardonyx
