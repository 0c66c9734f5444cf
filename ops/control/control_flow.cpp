#include "ops/control/control_flow.h"

#include <algorithm>

#include "ops/control/loop_rules.h"
#include "ops/families.h"
#include "ops/value_facts.h"

namespace sardonyx::ops {
namespace {

GraphPtr parse_subgraph(const NodeParser& node, std::string_view name, int input_count, int output_count) {
  GraphPtr graph = node.require<GraphPtr>(name);
  if (std::ssize(graph->inputs) != input_count) {
    invalid_model("{} has {} inputs, but must have {}", name, graph->inputs.size(), input_count);
  }
  if (std::ssize(graph->outputs) != output_count) {
    invalid_model("{} has {} outputs, but must have {}", name, graph->outputs.size(), output_count);
  }
  return graph;
}

If parse_if(NodeParser& node) {
  return {parse_subgraph(node, "then_branch", 0, node.output_count()),
          parse_subgraph(node, "else_branch", 0, node.output_count())};
}

void infer_if(const If& op, ShapeContext& node) {
  require_one_element(node.input(0), kBool, node);
  const std::optional<Ints> condition = node.input(0).integers();
  // A branch that contradicts its inputs is not taken in any valid run.
  const auto then_facts = condition == Ints{0} ? std::nullopt : node.infer_subgraph(*op.then_branch, {});
  const auto else_facts = condition == Ints{1} ? std::nullopt : node.infer_subgraph(*op.else_branch, {});
  if (!then_facts && !else_facts) return;
  for (int i = 0; i < node.output_count(); ++i) {
    const Fact& first = (then_facts ? *then_facts : *else_facts)[i];
    const Fact& second = (else_facts ? *else_facts : *then_facts)[i];
    // Without the condition the content stays unknown, so that a run into the bad branch still fails.
    state_of(node.output(i), condition ? first : either(first, second, node), node);
  }
}

LoopBody parse_body(const NodeParser& node, int state_count, int other_inputs, int other_outputs) {
  if (node.output_count() < state_count) {
    invalid_model("it carries {} values, but has only {} outputs", state_count, node.output_count());
  }
  const GraphPtr graph =
      parse_subgraph(node, "body", state_count + other_inputs, node.output_count() + other_outputs);
  return {graph, state_count, node.output_count() - state_count};
}

Loop parse_loop(NodeParser& node) {
  const LoopBody body = parse_body(node, std::max(node.input_count() - 2, 0), 2, 1);
  const auto shape_of_input = [&](int index) {
    const auto& declared = body.graph->values[body.graph->inputs[index]].declared.shape;
    return declared && declared->size() == 1 ? Shape{1} : Shape{};
  };
  return {body, shape_of_input(0), shape_of_input(1)};
}

std::vector<ScanAxis> parse_scan_axes(const NodeParser& node, std::optional<std::string_view> axes_name,
                                      std::string_view directions_name, int count) {
  const auto list = [&](std::string_view name) {
    Ints values = node.get(name, Ints(count));
    if (std::ssize(values) != count) {
      invalid_model("attribute \"{}\" has {} entries, but must have {}", name, values.size(), count);
    }
    return values;
  };
  const Ints axes = axes_name ? list(*axes_name) : Ints(count);
  std::vector<ScanAxis> parsed;
  for (const int64_t direction : list(directions_name)) {
    if (direction != 0 && direction != 1) {
      invalid_model("attribute \"{}\" has {}, but a direction is 0 or 1", directions_name, direction);
    }
    parsed.push_back({axes[parsed.size()], direction == 1});
  }
  return parsed;
}

Scan parse_scan(NodeParser& node) {
  const bool batched = node.version() == 8;
  if (!batched) node.insert_absent_input(0);
  const auto declared_count = node.require<int64_t>("num_scan_inputs");
  if (declared_count < 1 || declared_count >= node.input_count()) {
    invalid_model("num_scan_inputs is {}, but must be from 1 to {}", declared_count, node.input_count() - 1);
  }
  const auto count = static_cast<int>(declared_count);
  const LoopBody body = parse_body(node, node.input_count() - 1 - count, count, 0);
  if (batched) {
    return {body, batched, parse_scan_axes(node, {}, "directions", count),
            std::vector<ScanAxis>(body.scan_output_count)};
  }
  return {body, batched, parse_scan_axes(node, "scan_input_axes", "scan_input_directions", count),
          parse_scan_axes(node, "scan_output_axes", "scan_output_directions", body.scan_output_count)};
}

SequenceMap parse_sequence_map(NodeParser& node) {
  return {parse_subgraph(node, "body", node.input_count(), node.output_count())};
}

void infer_sequence_map(const SequenceMap& op, ShapeContext& node) {
  node.input(0).unify_value_type({.kind = ValueKind::Sequence});
  std::optional<Dim> length;
  std::vector<Fact> inputs;
  for (const Port input : node.inputs()) {
    const Fact fact = input.fact();
    if (length && fact.length) node.unify(*length, *fact.length, "the sequences have the same length");
    if (!length) length = fact.length;
    inputs.push_back(fact.type.kind == ValueKind::Sequence ? item_of(fact, node) : fact);
  }
  const auto items = node.infer_subgraph(*op.body, inputs).value_or(std::vector<Fact>(node.output_count()));
  for (int i = 0; i < node.output_count(); ++i) state_of(node.output(i), sequence_of(items[i], length), node);
}

}  // namespace

Family control_flow_operators() {
  const Arity any_outputs = outputs(0, kVariadic);
  return {
      {"If", {1, 11, 13, 16, 19, 21, 23, 24, 25}, inputs(1), any_outputs, parse_if, infer_if},
      {"Loop",
       {1, 11, 13, 16, 19, 21, 23, 24, 25},
       inputs(0, kVariadic, 2),
       any_outputs,
       parse_loop,
       infer_loop},
      {"Scan",
       {8, 9, 11, 16, 19, 21, 23, 24, 25},
       inputs(2, kVariadic, 1),
       any_outputs,
       parse_scan,
       infer_scan},
      {"SequenceMap", {17}, inputs(1, kVariadic), any_outputs, parse_sequence_map, infer_sequence_map},
  };
}

}  // namespace sardonyx::ops
