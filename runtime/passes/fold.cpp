#include "runtime/passes/fold.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

constexpr int64_t kFoldingOverhead = 32;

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

class Folder {
 public:
  Folder(Graph& graph, const FoldRules& rules)
      : graph_(graph), rules_(rules), budget_(rules.total_growth), uses_(graph.values.size()) {
    // Eight times is what 4-bit weights take as float32.
    for (ValueId value = 0; value < std::ssize(uses_); ++value) budget_ += 8 * bytes_of(value);
    for (const ValueId output : graph.outputs) ++uses_[output];
    for (const Node& node : graph.nodes) {
      for (const ValueId input : node.inputs) {
        if (input != kAbsent) ++uses_[input];
      }
    }
  }

  bool fold(const Node& node) {
    const auto is_constant = [&](ValueId input) { return input == kAbsent || graph_.values[input].constant; };
    if (!node.op || rules_.spared.contains(node.output(0)) || !std::ranges::all_of(node.inputs, is_constant))
      return false;
    try {
      if (!compute(node)) return false;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Io) throw;
      return false;  // It may be in a branch that never runs. If it does run, it fails again there.
    }
    for (const ValueId output : node.outputs) budget_ -= bytes_of(output);
    for (const ValueId input : node.inputs) {
      if (input == kAbsent || --uses_[input] != 0 || rules_.keeps_unused) continue;
      budget_ += bytes_of(input);
      graph_.values[input].constant = nullptr;
    }
    return true;
  }

 private:
  int64_t bytes_of(ValueId value) const {
    return value != kAbsent && graph_.values[value].constant
               ? static_cast<int64_t>(graph_.values[value].constant->byte_size())
               : 0;
  }

  bool compute(const Node& node) {
    std::vector<SizedValue> values(node.inputs.size());
    std::vector<const SizedValue*> inputs(node.inputs.size());
    int64_t max_bytes = rules_.node_growth;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i] == kAbsent) continue;
      inputs[i] = &(values[i] = sized_constant(graph_.values[node.inputs[i]].constant));
      max_bytes += bytes_of(node.inputs[i]);
    }
    std::vector<SizedValue> outputs = sizer_.size_outputs(node, inputs);
    if (!fold_node(node, inputs, outputs, std::min(max_bytes, budget_))) return false;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] != kAbsent) graph_.values[node.outputs[i]].constant = outputs[i].constant;
    }
    return true;
  }

  Graph& graph_;
  const FoldRules& rules_;
  int64_t budget_;
  std::vector<int> uses_;
  Sizer sizer_;
};

}  // namespace

bool fold_node(const Node& node, std::span<const SizedValue* const> inputs, std::span<SizedValue> outputs,
               int64_t max_bytes) {
  const auto is_known = [](const SizedValue& output) { return is_sized(output) && output.constant; };
  if (all_present(node, outputs, is_known)) return true;
  if (!can_be_folded(node, inputs, outputs, max_bytes)) return false;
  if (node.op->traits().view && outputs[0].shape == inputs[0]->shape) {
    outputs[0] = *inputs[0];  // Still in its file, if it was.
    return true;
  }

  std::vector<Value> values(inputs.size());
  std::vector<const Value*> present(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) present[i] = &(values[i] = inputs[i]->constant->transient());
  }
  // A budget for a kernel's temporaries, and for a result whose size depends on data. What needs more is left
  // to the run, whose limit the user sets.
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

void fold_constants(Graph& graph, const FoldRules& rules) {
  Folder folder(graph, rules);
  std::vector<Node> kept;
  for (Node& node : graph.nodes) {
    if (!folder.fold(node)) kept.push_back(std::move(node));
  }
  graph.nodes = std::move(kept);
}

}  // namespace sardonyx
