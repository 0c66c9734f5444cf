#include "ops/control/control_flow.h"

#include <algorithm>
#include <limits>

#include "backends/reference/control/idle_body.h"
#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/tensor/axis_slices.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

bool is_true(const Value& condition) {
  const Tensor& tensor = condition.tensor();
  if (tensor.size() != 1) invalid_input("a condition is a single element, not {}", to_string(tensor.shape()));
  return tensor.data<bool>().front();
}

void if_then_else(const ops::If& op, const KernelCall& call) {
  const Graph& branch = is_true(call.input_value(0)) ? *op.then_branch : *op.else_branch;
  const std::vector<Value> results = call.run_branch(branch);
  for (int i = 0; i < call.output_count(); ++i) call.set_output(i, results[i]);
}

/// The body of a Loop or Scan as it runs. Its last outputs are stacked, and the others carried to the next
/// step.
struct Steps {
  Steps(const ops::LoopBody& body, int64_t expected_count, const KernelCall& call)
      : body(body), call(call), stacks(body.scan_output_count, TensorStack(call.context(), expected_count)) {}

  /// `carried` must have become all of the body's inputs. It gives them up, so that a sequence can grow in
  /// place.
  void run_one() {
    call.context().check_cancelled();
    carried = call.run_subgraph(*body.graph, std::move(carried));
    const auto scanned = carried.end() - body.scan_output_count;
    for (int i = 0; i < body.scan_output_count; ++i) stacks[i].push(scanned[i].tensor());
    carried.erase(scanned, carried.end());
  }

  const ops::LoopBody& body;
  const KernelCall& call;
  std::vector<Value> carried;
  std::vector<TensorStack> stacks;
};

/// Allocates a scan output to which the body gave nothing: its items' shape with `sizes` inserted at `axis`.
Tensor& idle_output(const ops::LoopBody& body, std::span<const ShapeHint> inputs, int output, int64_t axis,
                    ShapeView sizes, const KernelCall& call) {
  if (call.is_sized(output)) return call.output(output);
  const int body_output = output + static_cast<int>(body.graph->outputs.size()) - call.output_count();
  const ShapeHint item = predict_output(*body.graph, inputs, body_output);
  if (item.type.element == ElementType::Undefined) {
    invalid_model("the body never ran and declares no type for its output {}", body_output);
  }
  Shape shape = *item.shape;
  shape.insert(shape.begin() + normalize_axis(axis, std::ssize(shape) + 1), sizes.begin(), sizes.end());
  return call.allocate_output(output, item.type.element, shape);
}

void store_stack(const TensorStack& stack, const ops::ScanAxis& along, int output, const KernelCall& call) {
  const int axis = normalize_axis(along.axis, std::ssize(stack.item_shape()) + 1);
  Tensor& y = call.allocate_output(output, stack.type(), with_axis(stack.item_shape(), axis, stack.count()));
  stack.copy_to(y, axis, along.reversed);
}

void loop(const ops::Loop& op, const KernelCall& call) {
  const int64_t trip_count =
      call.has_input(0) ? scalar_of<int64_t>(call.input(0)) : std::numeric_limits<int64_t>::max();
  // A counted loop ignores the body's condition. With no inputs at all it would never end, so there it
  // counts.
  const bool heeds_condition = call.has_input(1) || !call.has_input(0);
  const int state_count = op.body.state_count;

  Steps steps(op.body, 1, call);
  // The condition and then the states.
  std::vector<Value>& carried = steps.carried;
  carried.emplace_back(
      Tensor(op.condition_shape, std::vector{!call.has_input(1) || is_true(call.input_value(1))}));
  for (int i = 0; i < state_count; ++i) carried.push_back(call.take_input(2 + i));
  const auto add_number = [&](int64_t step) {
    carried.insert(carried.begin(), Tensor(op.step_shape, Ints{step}));
  };
  for (int64_t step = 0; step < trip_count && (is_true(carried[0]) || !heeds_condition); ++step) {
    if (carried[0].shape() != op.condition_shape)
      carried[0] = carried[0].tensor().reshaped(op.condition_shape);
    add_number(step);
    steps.run_one();
  }

  add_number(0);
  for (int i = 0; i < state_count; ++i) call.set_output(i, carried[2 + i]);
  for (int output = state_count; output < call.output_count(); ++output) {
    if (!call.has_output(output)) continue;
    if (const TensorStack& stack = steps.stacks[output - state_count]; !stack.empty()) {
      store_stack(stack, {}, output, call);
    } else {
      idle_output(op.body, hints_of(carried), output, 0, Shape{0}, call);
    }
  }
}

int scan_axis(const ops::Scan& op, int scan_input, const Tensor& tensor) {
  return normalize_axis(op.scan_inputs[scan_input].axis, tensor.rank());
}

/// Runs the body over the first `count` slices. `tensors` are the states and the scan inputs, with no batch
/// axis.
Steps scan_one(const ops::Scan& op, std::span<const Tensor> tensors, int64_t count, const KernelCall& call) {
  const int state_count = op.body.state_count;
  Steps steps(op.body, count, call);
  steps.carried.assign(tensors.begin(), tensors.begin() + state_count);
  std::vector<Slicer> slicers;
  for (const Tensor& x : tensors.subspan(state_count))
    slicers.emplace_back(x, scan_axis(op, static_cast<int>(slicers.size()), x), call.context());
  for (int64_t step = 0; step < count; ++step) {
    for (std::size_t i = 0; i < slicers.size(); ++i)
      steps.carried.emplace_back(slicers[i].slice(op.scan_inputs[i].reversed ? count - 1 - step : step));
    steps.run_one();
    for (int i = 0; i < state_count; ++i) {
      if (steps.carried[i].shape() == tensors[i].shape()) continue;
      invalid_input("state {} must keep its shape {}, but becomes {}", i, to_string(tensors[i].shape()),
                    to_string(steps.carried[i].shape()));
    }
  }
  return steps;
}

/// What the body of a Scan would be given.
std::vector<ShapeHint> scan_body_hints(const ops::Scan& op, const KernelCall& call) {
  std::vector<ShapeHint> hints;
  for (int i = 1; i < call.input_count(); ++i) {
    Shape shape(call.input(i).shape().begin() + (op.batched ? 1 : 0), call.input(i).shape().end());
    if (const int scanned = i - op.first_scan_input(); scanned >= 0) {
      shape.erase(shape.begin() + normalize_axis(op.scan_inputs[scanned].axis, std::ssize(shape)));
    }
    hints.push_back({call.input_value(i).type(), shape});
  }
  return hints;
}

void scan_unbatched(const ops::Scan& op, const KernelCall& call) {
  const int state_count = op.body.state_count;
  std::vector<Tensor> tensors;
  for (int i = 1; i < call.input_count(); ++i) tensors.push_back(call.input(i));
  const int64_t count = tensors[state_count].shape()[scan_axis(op, 0, tensors[state_count])];
  const Steps steps = scan_one(op, tensors, count, call);

  for (int i = 0; i < state_count; ++i) call.set_output(i, steps.carried[i]);
  for (int i = 0; i < op.body.scan_output_count; ++i) {
    if (!call.has_output(state_count + i)) continue;
    if (count > 0) {
      store_stack(steps.stacks[i], op.scan_outputs[i], state_count + i, call);
    } else {
      idle_output(op.body, scan_body_hints(op, call), state_count + i, op.scan_outputs[i].axis, Shape{0},
                  call);
    }
  }
}

int64_t sequence_length(int64_t batch, int64_t longest, const KernelCall& call) {
  const int64_t length = call.has_input(0) ? call.input(0).data<int64_t>()[batch] : longest;
  if (length < 0 || length > longest)
    invalid_input("sequence length {} is not from 0 to {}", length, longest);
  return length;
}

void clear(Tensor& tensor) { fill_elements(Tensor(tensor.type(), {}), tensor); }

/// Makes `stack` one batch of a scan output of `sizes`, which are the batch size and the longest length.
/// Whatever lies past the end of a sequence is zero.
void store_batch(const TensorStack& stack, int64_t batch, Shape sizes, bool is_first, int output,
                 const KernelCall& call) {
  const int64_t longest = sizes[1];
  sizes.insert(sizes.end(), stack.item_shape().begin(), stack.item_shape().end());
  Tensor& y = call.allocate_output(output, stack.type(), sizes);
  if (is_first) clear(y);
  Tensor items = call.context().allocate(stack.type(), with_axis(stack.item_shape(), 0, stack.count()));
  stack.copy_to(items, 0, /*reversed=*/false);
  copy_elements(items, 0, y, batch * longest * element_count(stack.item_shape()), items.size());
}

void scan_batched(const ops::Scan& op, const KernelCall& call) {
  const int state_count = op.body.state_count;
  const Shape& scanned = call.input(op.first_scan_input()).shape();
  const Shape sizes{scanned[0], scanned[1]};
  bool has_run = false;
  for (int64_t batch = 0; batch < sizes[0]; ++batch) {
    call.context().check_cancelled();
    std::vector<Tensor> tensors;
    for (int i = 1; i < call.input_count(); ++i)
      tensors.push_back(Slicer(call.input(i), 0, call.context()).slice(batch));
    const int64_t length = sequence_length(batch, sizes[1], call);
    const Steps steps = scan_one(op, tensors, length, call);
    for (int i = 0; i < call.output_count(); ++i) {
      if (!call.has_output(i)) continue;
      if (i < state_count) {
        const Tensor& state = steps.carried[i].tensor();
        Tensor& y = call.allocate_output(i, state.type(), with_axis(state.shape(), 0, sizes[0]));
        paste_range(state, y, 0, batch, 1);
      } else if (length > 0) {
        store_batch(steps.stacks[i - state_count], batch, sizes, !has_run, i, call);
      }
    }
    has_run = has_run || length > 0;
  }
  if (has_run) return;
  for (int i = 0; i < state_count; ++i) call.set_output(i, call.input_value(1 + i));
  for (int i = state_count; i < call.output_count(); ++i) {
    if (call.has_output(i)) clear(idle_output(op.body, scan_body_hints(op, call), i, 0, sizes, call));
  }
}

void scan(const ops::Scan& op, const KernelCall& call) {
  (op.batched ? scan_batched : scan_unbatched)(op, call);
}

/// What the body of a SequenceMap would be given.
std::vector<ShapeHint> item_hints(std::span<const Value> inputs) {
  std::vector<ShapeHint> hints = hints_of(inputs);
  for (ShapeHint& hint : hints) {
    if (hint.type.kind == ValueKind::Sequence) hint.type.kind = ValueKind::Tensor;
  }
  return hints;
}

void sequence_map(const ops::SequenceMap& op, const KernelCall& call) {
  const std::size_t length = call.input_value(0).sequence().items.size();
  std::vector<Value> inputs;
  for (int i = 0; i < call.input_count(); ++i) {
    const Value& input = inputs.emplace_back(call.input_value(i));
    if (input.is_sequence() && input.sequence().items.size() != length) {
      invalid_input("input {} has {} items, but the first has {}", i, input.sequence().items.size(), length);
    }
  }

  std::vector<Sequence> outputs(call.output_count());
  Tally memory(call.context());
  for (std::size_t item = 0; item < length; ++item) {
    call.context().check_cancelled();
    for (int i = 0; i < call.input_count(); ++i) {
      if (call.input_value(i).is_sequence()) inputs[i] = call.input_value(i).sequence().items[item];
    }
    std::vector<Value> results = call.run_subgraph(*op.body, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      memory.add(uncounted_bytes(results[i]));
      outputs[i].items.emplace_back(std::move(results[i]).tensor());
    }
  }
  for (int i = 0; i < call.output_count(); ++i) {
    outputs[i].element = length > 0 ? outputs[i].items.front().tensor().type()
                                    : predict_output(*op.body, item_hints(inputs), i).type.element;
    call.set_output(i, std::move(outputs[i]));
  }
}

}  // namespace

Family control_flow_kernels() {
  return {
      {"If", kernel<if_then_else>},
      {"Loop", kernel<loop>},
      {"Scan", kernel<scan>},
      {"SequenceMap", kernel<sequence_map>},
  };
}

}  // namespace sardonyx::reference
