// If, Loop, Scan and sequences. Their subgraphs read outer values, hold what fuses, and nest.
#include "graph/pruning.h"
#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

using enum ElementType;

ValueId branch_on(Draft& draft, ValueId x, bool keeps_shape);
ValueId loop_on(Draft& draft, ValueId x);

/// Another value of the same shape.
ValueId transform(Draft& draft, ValueId x) {
  Dice& dice = draft.dice;
  const Shape shape = draft.shape(x);
  if (!shape.empty() && element_count(shape) > 0 && shape.back() <= 70) {
    if (dice.chance(0.3))
      x = draft.node("MatMul", {x, draft.weights({shape.back(), shape.back()}, -0.4, 0.4)});
    if (dice.chance(0.15)) x = decompose_normalization(draft, x);
  }
  if (dice.chance(0.1)) x = dice.coin() ? branch_on(draft, x, true) : loop_on(draft, x);
  return add_chain(draft, x, 2, true);
}

/// A subgraph's output must be computed inside it.
GraphPtr finish(Draft& body, const std::vector<ValueId>& outputs) {
  for (const ValueId output : outputs) body.output(body.node("Identity", {output}));
  auto graph = std::make_shared<Graph>(body.graph());
  remove_unneeded_nodes(*graph);
  return graph;
}

/// All subgraphs of a node have the same captures.
void add_unread_captures(Graph& graph, std::size_t before, std::size_t after) {
  for (std::size_t i = 0; i < before; ++i) graph.captures.insert(graph.captures.begin(), graph.add_value({}));
  for (std::size_t i = 0; i < after; ++i) graph.captures.push_back(graph.add_value({}));
}

ValueId flag(Draft& draft, bool is_set) {
  const Tensor tensor = draft.random_tensor(Bool, {}, is_set ? 1 : 0, is_set ? 1 : 0);
  return draft.dice.chance(0.7) ? draft.fixed_input(tensor) : draft.constant(tensor);
}

ValueId branch_on(Draft& draft, ValueId x, bool keeps_shape) {
  Draft first(&draft), second(&draft);
  const GraphPtr then_branch = finish(first, {transform(first, first.capture(x))});
  const GraphPtr else_branch = finish(second, {add_chain(second, second.capture(x), 3, keeps_shape)});
  add_unread_captures(*then_branch, 0, second.captured().size());
  add_unread_captures(*else_branch, first.captured().size(), 0);
  std::vector captures = first.captured();
  captures.insert(captures.end(), second.captured().begin(), second.captured().end());
  return draft.node_with_outputs(1, "If", {flag(draft, draft.dice.coin())},
                                 {{"then_branch", then_branch}, {"else_branch", else_branch}}, captures)[0];
}

ValueId loop_on(Draft& draft, ValueId x) {
  Dice& dice = draft.dice;
  Draft body(&draft);
  const ValueId step = body.argument(Tensor(Int64, {})),
                goes_on = body.argument(draft.random_tensor(Bool, {}, 1, 1));
  ValueId state = transform(body, body.argument(draft.value(x).tensor()));
  if (dice.coin()) state = body.node("Add", {state, body.cast(step, Float32)});
  if (dice.coin()) state = body.node("Sub", {state, body.capture(x)});
  const int64_t trips = dice.between(0, 4);
  std::vector outputs{
      dice.coin() ? goes_on : body.node("Less", {step, body.constant(Tensor(Shape{}, Ints{1}))}), state};
  // The shape of what no trip has added to is left open.
  if (trips > 0 && dice.coin()) outputs.push_back(add_chain(body, state, 1));
  const GraphPtr graph = finish(body, outputs);
  const std::vector inputs{draft.parameter(Tensor(Shape{}, Ints{trips})), flag(draft, true), x};
  return draft.node_with_outputs(std::ssize(outputs) - 1, "Loop", inputs, {{"body", graph}},
                                 body.captured())[0];
}

ValueId branch(Draft& draft) { return branch_on(draft, draft.any(0, 4), false); }

ValueId loop(Draft& draft) { return loop_on(draft, draft.any(0, 4)); }

ValueId scan(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(2, 4);
  Shape slice = draft.shape(x);
  const int64_t axis = dice.between(1, std::ssize(slice) - 1);
  if (slice[axis] > 17) return x;
  slice.erase(slice.begin() + axis);
  const ValueId initial = draft.data(slice);
  Draft body(&draft);
  const Tensor example = draft.value(initial).tensor();
  const ValueId sum = body.node("Add", {body.argument(example), body.argument(example)});
  const ValueId state = body.node("Tanh", {transform(body, sum)});
  const GraphPtr graph = finish(body, {state, add_chain(body, sum, 1)});
  return dice.one_of(draft.node_with_outputs(2, "Scan", {initial, x},
                                             {{"body", graph},
                                              {"num_scan_inputs", 1},
                                              {"scan_input_axes", Ints{axis}},
                                              {"scan_input_directions", Ints{dice.flag()}}},
                                             body.captured()));
}

ValueId sequence(Draft& draft) {
  const ValueId x = draft.any(1, 4);
  const ValueId pair = draft.node("SequenceConstruct", {x, transform(draft, x)});
  if (draft.dice.coin())
    return draft.node("SequenceAt",
                      {pair, draft.parameter(Tensor(Shape{}, Ints{draft.dice.between(-2, 1)}))});
  return draft.node("ConcatFromSequence", {pair},
                    {{"axis", draft.dice.between(0, draft.rank(x) - 1)}, {"new_axis", draft.dice.flag()}});
}

}  // namespace

std::vector<Motif> control_motifs() { return {{branch, 2.5}, {loop, 2.5}, {scan, 1}, {sequence, 1}}; }

}  // namespace sardonyx::random_graphs
