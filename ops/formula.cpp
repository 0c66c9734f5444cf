#include "ops/formula.h"

#include <algorithm>

#include "ops/tape_results.h"

namespace sardonyx::ops {
namespace {

const Formula* formula_of(const Node& node) {
  const auto* op = dynamic_cast<const OperationWith<Formula>*>(node.op.get());
  return op != nullptr ? &op->parsed() : nullptr;
}

std::vector<Node> record(Graph& graph, const Node& node, const Formula& formula) {
  Tape tape{graph, label(graph, node)};
  const Results results = formula.expand({tape, node});
  std::vector<Term> wanted;
  std::vector<ValueId> outputs;
  for (int index = 0; index < std::ssize(node.outputs); ++index) {
    if (node.output(index) == kAbsent) continue;
    if (!results.contains(index)) unsupported("output {} is not supported", index);
    wanted.push_back(results.at(index));
    outputs.push_back(node.output(index));
  }
  deliver(tape, wanted, outputs);
  return std::move(tape.nodes);
}

void append_expanded(Graph& graph, Node node, int number, std::vector<Node>& nodes) {
  const Formula* formula = formula_of(node);
  if (formula == nullptr) return nodes.push_back(std::move(node));
  for (Node& part : record(graph, node, *formula)) {
    part.formula = number;
    part.part_of = node.part_of.empty() ? node.op->name() : node.part_of;
    append_expanded(graph, std::move(part), number, nodes);
  }
}

}  // namespace

Term Operands::constant(const Tensor& tensor) const {
  return {tape_, tape_.graph.add_value({.constant = make_constant(tensor)})};
}

Term Operands::next_output() const {
  return {tape_, tape_.nodes.back().outputs.emplace_back(tape_.graph.add_value({}))};
}

void expand_formulas(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, formula_of)) return;
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (formula_of(node) == nullptr) {
      nodes.push_back(std::move(node));
      continue;
    }
    try {
      append_expanded(graph, node, static_cast<int>(nodes.size()) + 1, nodes);
    } catch (const Error& error) {
      rethrow_in(describe(graph, node), error);
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace sardonyx::ops
