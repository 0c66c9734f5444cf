#include "backends/onednn/planning/non_finite.h"

#include <algorithm>
#include <atomic>

#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/reference/kernel.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

Value in_layout(const Value& value, Layout from, Layout to, RunContext& context) {
  if (from == to) return value;
  Value converted = context.allocate(ElementType::Float32, value.shape());
  const Value* inputs[] = {&value};
  Value* outputs[] = {&converted};
  convert_layout(value.shape(), from).run({inputs, 0, outputs, context});
  return converted;
}

}  // namespace

bool all_finite(std::span<const float> numbers) {
  std::atomic<bool> is_finite = true;
  parallel_for(std::ssize(numbers), 4 * kElementsPerTask, [&](int64_t begin, int64_t end) {
    if (!simd::all_finite({&numbers[begin], 0}, 1, end - begin)) is_finite = false;
  });
  return is_finite;
}

Replay::Replay(const Planner& planner, Claim& claim) : nodes_(claim.nodes), output_(claim.outputs.front()) {
  std::ranges::sort(nodes_);
  const auto is_new = [&](ValueId value) {
    return value != kAbsent &&
           sized_.emplace(value, static_cast<const SizedValue&>(planner.graph()[value])).second;
  };
  for (const PlacedValue& input : claim.inputs) is_new(input.value);
  for (const Node* node : nodes_) {
    for (const ValueId input : node->inputs) {
      if (is_new(input) && !planner.graph()[input].constant)
        add_input(claim, {input, planner.layout_of(input)});
    }
    for (const ValueId output : node->outputs) is_new(output);
  }
  inputs_ = claim.inputs;
}

void Replay::operator()(const KernelCall& call) const {
  RunContext& context = call.context();
  std::map<ValueId, Value> values;
  for (int i = 0; i < std::ssize(inputs_); ++i)
    values[inputs_[i].value] = in_layout(call.input_value(i), inputs_[i].layout, Layout::RowMajor, context);
  const auto read = [&](ValueId value) -> const Value* {
    if (value == kAbsent) return nullptr;
    if (!values.contains(value)) values[value] = sized_.at(value).constant->transient();
    return &values[value];
  };
  const auto allocate = [&](ValueId value) -> Value* {
    if (value == kAbsent) return nullptr;
    return &(values[value] = context.allocate(sized_.at(value).type.element, *sized_.at(value).shape));
  };
  for (const Node* node : nodes_) {
    if (node->op->traits().view) {
      values[node->outputs[0]] = read(node->inputs[0])->tensor().reshaped(*sized_.at(node->outputs[0]).shape);
      continue;
    }
    std::vector<const Value*> inputs(node->inputs.size());
    std::vector<Value*> outputs(node->outputs.size());
    std::ranges::transform(node->inputs, inputs.begin(), read);
    std::ranges::transform(node->outputs, outputs.begin(), allocate);
    reference::find_kernel(node->op->name())(*node->op, {inputs, 0, outputs, context});
  }
  const Value replayed = in_layout(values[output_.value], Layout::RowMajor, output_.layout, context);
  std::ranges::copy(replayed.data<float>(), output_floats(call));
}

}  // namespace sardonyx::onednn
