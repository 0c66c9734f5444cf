#include "runtime/run_node.h"

#include <algorithm>

#include "backends/reference/kernel.h"
#include "core/convert.h"

namespace sardonyx {
namespace {

// Shows a shape rule the content of a tensor, for the length of one call and without a copy.
SizedValue with_content(const Value& value) {
  if (!value.is_tensor()) return {value.type()};
  const Tensor& tensor = value.tensor();
  const std::shared_ptr<const void> pretend_owner(std::shared_ptr<void>(), &tensor);
  return sized_constant(make_constant(
      Tensor(tensor.type(), tensor.shape(), const_cast<std::byte*>(tensor.bytes().data()), pretend_owner)));
}

}  // namespace

SizedValue sized_constant(const ConstantPtr& constant) {
  return {{.kind = ValueKind::Tensor, .element = constant->type()}, constant->shape(), constant};
}

bool is_sized(const SizedValue& value) {
  return value.shape && value.type.kind == ValueKind::Tensor && !value.type.optional &&
         value.type.element != ElementType::Undefined;
}

bool all_present(const Node& node, std::span<const SizedValue> outputs,
                 FunctionRef<bool(const SizedValue&)> holds) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent && !holds(outputs[i])) return false;
  }
  return true;
}

std::vector<Value> run_node(const Node& node, std::span<const Value* const> inputs,
                            std::span<const SizedValue> sized, RunContext& context, SubgraphRunner* subgraphs,
                            std::span<Value* const> spent) {
  std::vector<Value> results(node.outputs.size());
  if (node.op->traits().view && is_sized(sized[0])) {
    results[0] = inputs[0]->tensor().reshaped(*sized[0].shape);
    return results;
  }
  std::vector<Value*> outputs(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (node.outputs[i] == kAbsent) continue;
    if (is_sized(sized[i])) results[i] = context.allocate(sized[i].type.element, *sized[i].shape);
    outputs[i] = &results[i];
  }
  const auto is_empty = [](const SizedValue& output) {
    return is_sized(output) && element_count(*output.shape) == 0;
  };
  if (!all_present(node, sized, is_empty)) {
    const KernelCall call(inputs, node.capture_count, outputs, context, subgraphs, nullptr, spent);
    reference::find_kernel(node.op->name())(*node.op, call);
  }
  return results;
}

std::vector<Value> run_unsized_node(const Node& node, std::span<const Value* const> inputs, Sizer& sizer,
                                    RunContext& context, SubgraphRunner* subgraphs) {
  std::vector<SizedValue> contents(inputs.size());
  std::vector<const SizedValue*> sized(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) sized[i] = &(contents[i] = with_content(*inputs[i]));
  }
  return run_node(node, inputs, sizer.size_outputs(node, sized), context, subgraphs);
}

bool may_be_idle(const Node& node, std::span<const Value* const> inputs) {
  const auto is_empty = [](const Value* input) {
    return input != nullptr && input->is_tensor() && input->tensor().size() == 0;
  };
  const auto stops = [](const Value* input) {
    return input != nullptr && (input->tensor().size() != 1 || scalar_of<int64_t>(input->tensor()) <= 0);
  };
  inputs = inputs.first(node.own_input_count());
  // A Scan's first input is the lengths of its sequences, and a Loop's first two its count and its condition.
  if (node.is("Scan")) return inputs[0] != nullptr || std::ranges::any_of(inputs, is_empty);
  return node.is("Loop") && std::ranges::any_of(inputs.first(std::min<std::size_t>(inputs.size(), 2)), stops);
}

Tensor borrowed(const Tensor& tensor) {
  return {tensor.type(), tensor.shape(), const_cast<std::byte*>(tensor.bytes().data()), nullptr};
}

}  // namespace sardonyx
