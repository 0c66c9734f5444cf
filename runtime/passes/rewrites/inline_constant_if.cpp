// An If whose condition is a constant becomes the nodes of the branch that it takes.
#include "ops/control/control_flow.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

Replacement copy_branch(Rewriter& graph, const Node& owner, const Graph& branch) {
  std::vector<ValueId> copies(branch.values.size(), kAbsent);
  for (std::size_t i = 0; i < branch.captures.size(); ++i) copies[branch.captures[i]] = owner.captures()[i];
  const auto copy_of = [&](ValueId value) {
    if (value == kAbsent) return kAbsent;
    if (copies[value] == kAbsent) copies[value] = graph.add_value(branch.values[value]).value();
    return copies[value];
  };
  for (Node node : branch.nodes) {
    node.name = label(branch, node);
    for (ValueId& value : node.inputs) value = copy_of(value);
    for (ValueId& value : node.outputs) value = copy_of(value);
    graph.add_node(std::move(node));
  }
  // The branch's nodes keep their own names, so an Identity stands for the If.
  Replacement replacement;
  for (std::size_t i = 0; i < owner.outputs.size(); ++i) {
    if (owner.outputs[i] != kAbsent)
      replacement.results.push_back(call("Identity", {graph[copy_of(branch.outputs[i])]}));
  }
  return replacement;
}

}  // namespace

void inline_constant_if(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    const ConstantPtr condition = node.is("If") ? graph.constant(node.input(0), ElementType::Bool) : nullptr;
    if (!condition || condition->size() != 1) return;
    const auto& [then_branch, else_branch] = node.op->as<ops::If>();
    const Graph& branch = condition->tensor().data<bool>().front() ? *then_branch : *else_branch;
    std::vector<ValueId> outputs = node.outputs;
    std::erase(outputs, kAbsent);
    graph.replace({&node}, outputs, [&] { return copy_branch(graph, node, branch); });
  });
}

}  // namespace sardonyx::passes
