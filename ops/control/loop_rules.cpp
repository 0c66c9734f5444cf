// What is known of a state is found by induction. Suppose that it keeps its first shape and infer the body;
// if the body gives another, suppose only what the two share, and try again. For a body that appends a row:
//
//   suppose [1, 8], get [2, 8]; suppose [n, 8], get [n + 1, 8]: so the state is [?, 8] in every step.
#include "ops/control/loop_rules.h"

#include "core/error.h"
#include "ops/value_facts.h"

namespace sardonyx::ops {
namespace {

// One state's change can reach the next only in a further attempt, so a long chain of them is given up on.
constexpr int kMaxAttempts = 8;

/// Where the states are among a body's inputs and outputs.
struct StateLayout {
  int input = 0;
  int output = 0;
  /// Scan's states keep their shapes, or its kernel refuses. Numbers need no such assumption.
  bool keep_symbolic_sizes = false;
};

struct Induction {
  /// True before, between and after all steps.
  std::vector<Fact> states;
  /// True of the body's outputs in every step.
  std::vector<Fact> outputs;
};

std::vector<Fact> types_only(std::vector<Fact> facts) {
  for (Fact& fact : facts) fact = {.type = fact.type};
  return facts;
}

void restore_symbolic_sizes(const Fact& state, Fact& next, const ShapeContext& node) {
  if (!state.shape || !next.shape || state.shape->size() != next.shape->size()) return;
  for (std::size_t axis = 0; axis < state.shape->size(); ++axis) {
    const Dim size = (*state.shape)[axis];
    Dim& next_size = (*next.shape)[axis];
    const bool may_vary = node.is_local(size) || (size.is_known() && node.is_local(next_size));
    if (!may_vary && may_equal(size, next_size)) next_size = size;
  }
}

/// `inputs` describe the body's inputs: the states in the first step, and the others in any step.
Induction induce(const LoopBody& body, std::vector<Fact> inputs, StateLayout first, ShapeContext& node) {
  const std::span states = std::span(inputs).subspan(first.input, body.state_count);
  for (Fact& state : states) state = either(state, state, node);
  std::vector<Fact> outputs(body.graph->outputs.size());
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    std::optional<std::vector<Fact>> inferred = node.infer_subgraph(*body.graph, inputs);
    if (!inferred) break;
    outputs = std::move(*inferred);
    bool is_proven = true;
    for (int i = 0; i < body.state_count; ++i) {
      Fact& next = outputs[first.output + i];
      if (first.keep_symbolic_sizes) restore_symbolic_sizes(states[i], next, node);
      is_proven = is_proven && shapes_hold(states[i], next, node);
      states[i] = either(states[i], next, node);
    }
    if (is_proven) return {{states.begin(), states.end()}, outputs};
  }
  return {types_only({states.begin(), states.end()}), types_only(outputs)};
}

Induction infer_steps(const LoopBody& body, const std::vector<Fact>& inputs, StateLayout first,
                      std::optional<Dim> most_steps, ShapeContext& node) {
  if (most_steps != Dim(0)) return induce(body, inputs, first, node);
  // With no steps there is nothing to prove, but the body still gives the empty scan outputs their shapes.
  const auto states = inputs.begin() + first.input;
  return {{states, states + body.state_count},
          node.infer_subgraph(*body.graph, inputs).value_or(std::vector<Fact>(body.graph->outputs.size()))};
}

/// `item` with a new axis.
Fact stacked(const Fact& item, int64_t axis, Dim count) {
  Fact stack = tensor_fact(item.type.element, item.shape);
  if (stack.shape) {
    stack.shape->insert(stack.shape->begin() + normalize_axis(axis, std::ssize(*stack.shape) + 1), count);
  }
  return stack;
}

/// `whole` without an axis, whose size is `count`. That is set if it was not yet, and else stated to be so.
Fact sliced(const Fact& whole, int64_t axis, std::optional<Dim>& count, std::string_view why,
            ShapeContext& node) {
  Fact slice = tensor_fact(whole.type.element, whole.shape);
  if (!slice.shape) return slice;
  const auto size = slice.shape->begin() + normalize_axis(axis, std::ssize(*slice.shape));
  if (count) node.unify(*count, *size, why);
  count = node.resolve(*size);
  slice.shape->erase(size);
  return slice;
}

bool is_true(const std::optional<Dims>& condition) { return condition == Dims{1}; }

/// The most steps that a Loop can take.
std::optional<Dim> step_limit(ShapeContext& node) {
  if (node.input(1).elements() == Dims{0}) return 0;
  const std::optional<Dims> trip_count = node.input(0).elements();
  return trip_count ? std::optional(max(trip_count->front(), 0)) : std::nullopt;
}

std::vector<Fact> first_loop_inputs(const Loop& op, ShapeContext& node) {
  std::vector<Fact> inputs{tensor_fact(ElementType::Int64, to_dims(op.step_shape)),
                           tensor_fact(ElementType::Bool, to_dims(op.condition_shape))};
  // A loop that heeds its condition runs the body only while that is true.
  if (node.input(1)) inputs[1].elements = Dims{1};
  for (int i = 0; i < op.body.state_count; ++i) inputs.push_back(node.input(2 + i).fact());
  return inputs;
}

/// The sizes of a Scan's batch axis and scanned axes, once an input shows them.
struct ScanSizes {
  std::optional<Dim> batch;
  std::optional<Dim> steps;
};

std::vector<Fact> first_scan_inputs(const Scan& op, ScanSizes& sizes, ShapeContext& node) {
  std::vector<Fact> inputs;
  for (int i = 1; i < node.input_count(); ++i) {
    node.input(i).unify_value_type({.kind = ValueKind::Tensor});
    Fact fact = node.input(i).fact();
    if (op.batched) fact = sliced(fact, 0, sizes.batch, "all inputs have the same batch size", node);
    if (i >= op.first_scan_input()) {
      fact = sliced(fact, op.scan_inputs[i - op.first_scan_input()].axis, sizes.steps,
                    "all scan inputs have the same length", node);
    }
    inputs.push_back(std::move(fact));
  }
  return inputs;
}

}  // namespace

void infer_loop(const Loop& op, ShapeContext& node) {
  require_one_element(node.input(0), {ElementType::Int64}, node);
  require_one_element(node.input(1), kBool, node);
  const int state_count = op.body.state_count;
  // Only scan outputs have a size that the number of steps decides.
  const std::optional<Dim> limit = op.body.scan_output_count > 0 ? step_limit(node) : std::nullopt;
  const auto [states, outputs] = infer_steps(op.body, first_loop_inputs(op, node), {2, 1}, limit, node);
  for (int i = 0; i < state_count; ++i) state_of(node.output(i), states[i], node);
  if (op.body.scan_output_count == 0) return;

  const bool never_breaks =
      !node.input(1) || (is_true(node.input(1).elements()) && is_true(outputs[0].elements));
  std::optional<Dim> steps = never_breaks || limit == Dim(0) ? limit : std::nullopt;
  for (int i = state_count; i < node.output_count(); ++i) {
    const Port output = node.output(i);
    const Fact& item = outputs[1 + i];
    if (!steps && output && item.shape) {
      const Dim size = output.with_rank(std::ssize(*item.shape) + 1).front();
      node.depends_on_data(size, 0, limit);
      steps = node.resolve(size);
    }
    state_of(output, stacked(item, 0, steps.value_or(0)), node);
  }
}

void infer_scan(const Scan& op, ShapeContext& node) {
  ScanSizes sizes;
  if (const Port lengths = node.input(0)) {
    lengths.unify_type(ElementType::Int64);
    sizes.batch = lengths.with_rank(1).front();
  }
  const std::vector<Fact> inputs = first_scan_inputs(op, sizes, node);
  const auto [states, outputs] =
      infer_steps(op.body, inputs, {.keep_symbolic_sizes = true}, sizes.steps, node);
  const Dim steps = sizes.steps ? *sizes.steps : node.local_unknown();
  const Dim batch = sizes.batch ? *sizes.batch : node.local_unknown();
  for (int i = 0; i < node.output_count(); ++i) {
    const int scan_output = i - op.body.state_count;
    const Fact fact =
        scan_output < 0 ? states[i] : stacked(outputs[i], op.scan_outputs[scan_output].axis, steps);
    state_of(node.output(i), op.batched ? stacked(fact, 0, batch) : fact, node);
  }
}

}  // namespace sardonyx::ops
