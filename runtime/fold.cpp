#include "runtime/fold.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

bool fold(Graph& graph, const Node& node, Sizer& sizer, int64_t max_growth) {
  const auto is_constant = [&](ValueId input) { return input == kAbsent || graph.values[input].constant; };
  if (!node.op || !std::ranges::all_of(node.inputs, is_constant)) return false;

  std::vector<SizedValue> values(node.inputs.size());
  std::vector<const SizedValue*> inputs(node.inputs.size());
  int64_t input_bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] == kAbsent) continue;
    values[i] = sized_constant(graph.values[node.inputs[i]].constant);
    inputs[i] = &values[i];
    input_bytes += std::ssize(values[i].constant->bytes());
  }

  try {
    std::vector<SizedValue> outputs = sizer.size_outputs(node, inputs);
    if (!fold_node(node, inputs, outputs, checked_add(input_bytes, max_growth))) return false;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] != kAbsent) graph.values[node.outputs[i]].constant = outputs[i].constant;
    }
    return true;
  } catch (const Error&) {
    return false;  // It may be in a branch that never runs. If it does run, it fails again there.
  }
}

}  // namespace

void fold_constants(Graph& graph, int64_t max_growth) {
  Sizer sizer;
  std::vector<Node> kept;
  for (Node& node : graph.nodes) {
    if (!fold(graph, node, sizer, max_growth)) kept.push_back(std::move(node));
  }
  graph.nodes = std::move(kept);
}

}  // namespace sardonyx
