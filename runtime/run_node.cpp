#include "runtime/run_node.h"

#include <algorithm>

#include "backends/reference/kernel.h"
#include "core/error.h"

namespace sardonyx {
namespace {

constexpr int64_t kFoldingOverhead = 32;

template <class Predicate>
bool all_present(const Node& node, std::span<const SizedValue> outputs, Predicate holds) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent && !holds(outputs[i])) return false;
  }
  return true;
}

bool can_be_folded(const Node& node, std::span<const SizedValue* const> inputs,
                   std::span<const SizedValue> outputs, int64_t max_bytes) {
  const auto is_constant = [](const SizedValue* input) { return input == nullptr || input->constant; };
  const auto is_small_tensor = [&](const SizedValue& output) {
    return output.type.kind == ValueKind::Tensor && !output.type.optional &&
           (!is_sized(output) || byte_size(output.type.element, *output.shape) <= max_bytes);
  };
  return std::ranges::all_of(inputs, is_constant) && !node.op->traits().random && node.subgraphs().empty() &&
         all_present(node, outputs, is_small_tensor);
}

}  // namespace

SizedValue sized_constant(const ConstantPtr& constant) {
  return {{.kind = ValueKind::Tensor, .element = constant->type()}, constant->shape(), constant};
}

bool is_sized(const SizedValue& value) {
  return value.shape && value.type.kind == ValueKind::Tensor && !value.type.optional &&
         value.type.element != ElementType::Undefined;
}

bool yields_nothing(const Node& node, std::span<const SizedValue> outputs) {
  return all_present(node, outputs, [](const SizedValue& output) {
    return is_sized(output) && element_count(*output.shape) == 0;
  });
}

std::vector<Value> run_node(const Node& node, std::span<const Value* const> inputs,
                            std::span<const SizedValue> sized, RunContext& context,
                            SubgraphRunner* subgraphs) {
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
  if (!yields_nothing(node, sized)) {
    const KernelCall call(inputs, node.capture_count, outputs, context, subgraphs);
    reference::find_kernel(node.op->name())(*node.op, call);
  }
  return results;
}

bool fold_node(const Node& node, std::span<const SizedValue* const> inputs, std::span<SizedValue> outputs,
               int64_t max_bytes) {
  // An If's rule goes by the one branch that suits these shapes, but its condition may choose the other.
  const bool awaits_choice = node.is("If") && !inputs[0]->constant;
  const auto is_known = [](const SizedValue& output) { return is_sized(output) && output.constant; };
  if (!awaits_choice && all_present(node, outputs, is_known)) return true;
  if (!can_be_folded(node, inputs, outputs, max_bytes)) return false;
  if (node.op->traits().view && outputs[0].shape == inputs[0]->shape) {
    outputs[0] = *inputs[0];  // Still in the mapped file, if it was.
    return true;
  }

  std::vector<Value> values(inputs.size());
  std::vector<const Value*> present(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) present[i] = &(values[i] = inputs[i]->constant->tensor());
  }
  // Room for a kernel's temporaries, and for a result whose size depends on data. What needs more is left to
  // the run, whose limit the user sets.
  RunContext context(kFoldingOverhead * std::max<int64_t>(max_bytes, 1));
  std::vector<Value> results;
  try {
    results = run_node(node, present, outputs, context);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::LimitExceeded) throw;
    return false;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (node.outputs[i] != kAbsent) outputs[i] = sized_constant(make_constant(results[i].tensor()));
  }
  return true;
}

Tensor borrowed(const Tensor& tensor) {
  return {tensor.type(), tensor.shape(), const_cast<std::byte*>(tensor.bytes().data()), nullptr};
}

}  // namespace sardonyx
