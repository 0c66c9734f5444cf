#include "runtime/passes/fold.h"

#include <algorithm>

#include "core/convert.h"
#include "core/error.h"
#include "core/type_set.h"
#include "graph/pruning.h"
#include "ops/math/quantization.h"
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

/// Of a DequantizeLinear from 8 bits, if each scale serves runs of neighbours. Its shape rule has accepted
/// it.
std::optional<Dequantization> dequantization_of(const Graph& graph, const Node& node) {
  const Shape& shape = graph.values[node.inputs[0]].constant->shape();
  const Constant& scales = *graph.values[node.inputs[1]].constant;
  const auto& op = node.op->as<ops::LinearQuantization>();
  const int axis = scales.size() == 1 ? 0 : normalize_axis(op.axis, std::ssize(shape));
  const bool has_blocks = scales.size() > 1 && op.block_size > 0;
  if (scales.type() != ElementType::Float32 ||
      (has_blocks && (axis != std::ssize(shape) - 1 || op.block_size < shape.back())))
    return std::nullopt;
  const auto as_floats = [&](ValueId value) {
    std::vector numbers =
        value == kAbsent ? std::vector{0.} : widen<double>(graph.values[value].constant->tensor());
    numbers.resize(scales.size(), numbers.front());
    return std::vector<float>(numbers.begin(), numbers.end());
  };
  return Dequantization{as_floats(node.input(1)), as_floats(node.input(2)),
                        has_blocks ? shape.back() : element_count(ShapeView(shape).subspan(axis + 1))};
}

/// Weights that a node widens to float32 stay as they are stored, also once they are packed. Null for other
/// nodes.
ConstantPtr widened_weights(const Graph& graph, const Node& node, const SizedValue& result) {
  constexpr int64_t kFewestWeights = 1024;
  if (!node.is("Cast") && !node.is("DequantizeLinear")) return nullptr;
  const ConstantPtr& stored = graph.values[node.inputs[0]].constant;
  if (result.type.element != ElementType::Float32 || stored->size() < kFewestWeights) return nullptr;
  if (node.is("Cast"))
    return kHalfFloats.contains(stored->type()) ? std::make_shared<const Constant>(stored) : nullptr;
  if (stored->type() != ElementType::Int8 && stored->type() != ElementType::UInt8) return nullptr;
  std::optional<Dequantization> by = dequantization_of(graph, node);
  return by ? std::make_shared<const Constant>(stored, std::move(*by)) : nullptr;
}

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

ConstantFolder::ConstantFolder(Graph& graph, const FoldLimits& limits)
    : graph_(graph), limits_(limits), budget_(limits.total_growth) {
  remove_unused();
  // Eight times is what 4-bit weights take as float32.
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) budget_ += 8 * bytes_of(value);
}

void ConstantFolder::fold(std::string_view spared) {
  uses_.assign(graph_.values.size(), 0);
  for (const ValueId output : graph_.outputs) ++uses_[output];
  for (const Node& node : graph_.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) ++uses_[input];
    }
  }
  std::vector<Node> kept;
  for (Node& node : graph_.nodes) {
    if (node.is(spared) || !fold(node)) kept.push_back(std::move(node));
  }
  graph_.nodes = std::move(kept);
  remove_unused();
}

void ConstantFolder::remove_unused() {
  if (limits_.keeps_unused) return;
  const std::vector<bool> used = remove_unneeded_nodes(graph_);
  for (std::size_t value = 0; value < used.size(); ++value) {
    if (!used[value]) graph_.values[value].constant = nullptr;
  }
}

bool ConstantFolder::fold(const Node& node) {
  const auto is_constant = [&](ValueId input) { return input == kAbsent || graph_.values[input].constant; };
  if (!node.op || !std::ranges::all_of(node.inputs, is_constant)) return false;
  try {
    if (!compute(node)) return false;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Io) throw;
    return false;  // It may be in a branch that never runs. If it does run, it fails again there.
  }
  for (const ValueId output : node.outputs) budget_ -= bytes_of(output);
  for (const ValueId input : node.inputs) {
    if (input == kAbsent || --uses_[input] != 0 || limits_.keeps_unused) continue;
    budget_ += bytes_of(input);
    graph_.values[input].constant = nullptr;
  }
  return true;
}

int64_t ConstantFolder::bytes_of(ValueId value) const {
  return value != kAbsent && graph_.values[value].constant
             ? static_cast<int64_t>(graph_.values[value].constant->byte_size())
             : 0;
}

bool ConstantFolder::compute(const Node& node) {
  std::vector<SizedValue> values(node.inputs.size());
  std::vector<const SizedValue*> inputs(node.inputs.size());
  int64_t max_bytes = limits_.node_growth;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] == kAbsent) continue;
    inputs[i] = &(values[i] = sized_constant(graph_.values[node.inputs[i]].constant));
    max_bytes += bytes_of(node.inputs[i]);
  }
  std::vector<SizedValue> outputs = sizer_.size_outputs(node, inputs);
  if (ConstantPtr weights = outputs.empty() ? nullptr : widened_weights(graph_, node, outputs[0])) {
    graph_.values[node.outputs[0]].constant = std::move(weights);
    return true;
  }
  if (!fold_node(node, inputs, outputs, std::min(max_bytes, budget_))) return false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent) graph_.values[node.outputs[i]].constant = outputs[i].constant;
  }
  return true;
}

}  // namespace sardonyx
