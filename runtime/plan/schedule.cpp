#include "runtime/plan/schedule.h"

#include <algorithm>
#include <unordered_map>

#include "backends/reference/kernel.h"

namespace sardonyx {
namespace {

Scheduled on_reference(const Node& node, const SizedGraph& graph, std::string note) {
  Scheduled step{.backend = "reference", .capture_count = node.capture_count};
  Claim& claim = step.claim;
  claim.nodes = {&node};
  if (node.op->traits().view) {
    claim.is_view = true;
    claim.kernel = "view";
    claim.inputs = {{node.inputs[0]}};
    claim.outputs = {{node.outputs[0]}};
    return step;
  }
  claim.kernel = node.op->name();
  claim.note = std::move(note);
  for (const ValueId input : node.inputs) claim.inputs.push_back({input});
  for (const ValueId output : node.outputs) claim.outputs.push_back({output});
  const auto is_empty = [&](ValueId output) {
    return output == kAbsent || element_count(graph.shape(output)) == 0;
  };
  if (!std::ranges::all_of(node.outputs, is_empty)) {
    claim.run = [kernel = reference::find_kernel(node.op->name()),
                 op = node.op.get()](const KernelCall& call) { kernel(*op, call); };
  }
  return step;
}

// Appends steps, with a conversion before each one that wants a layout which its input does not have yet.
class LayoutTracker {
 public:
  LayoutTracker(const SizedGraph& graph, const FastBackend* fast) : graph_(graph), fast_(fast) {}

  void append(Scheduled step) {
    for (const PlacedValue& input : step.claim.inputs) provide(input);
    const std::vector<PlacedValue> outputs = step.claim.outputs;
    steps_.push_back(std::move(step));
    for (const auto& [value, layout] : outputs) {
      if (layout == Layout::RowMajor) continue;
      layouts_[value] = {layout};
      if (graph_[value].escapes) provide({value});
    }
  }

  std::vector<Scheduled> take_steps() { return std::move(steps_); }

 private:
  void provide(PlacedValue wanted) {
    if (wanted.layout == Layout::RowMajor && !layouts_.contains(wanted.value)) return;
    auto& held = layouts_.try_emplace(wanted.value, std::vector{Layout::RowMajor}).first->second;
    if (std::ranges::find(held, wanted.layout) != held.end()) return;
    Claim conversion = fast_->convert(graph_.shape(wanted.value), held.front(), wanted.layout);
    conversion.inputs = {{wanted.value, held.front()}};
    conversion.outputs = {wanted};
    steps_.push_back({std::move(conversion), fast_->name()});
    held.push_back(wanted.layout);
  }

  const SizedGraph& graph_;
  const FastBackend* fast_;
  std::vector<Scheduled> steps_;
  // A value that is not listed is row-major and nothing else.
  std::unordered_map<ValueId, std::vector<Layout>> layouts_;
};

}  // namespace

std::vector<Scheduled> schedule(const SizedGraph& graph, const FastBackend* fast) {
  Partition partition = fast != nullptr ? fast->claim(graph) : Partition{};
  std::unordered_map<const Node*, Claim*> claim_of;
  for (Claim& claim : partition.claims) {
    std::ranges::sort(claim.nodes);
    for (const Node* node : claim.nodes) claim_of[node] = &claim;
  }

  LayoutTracker tracker(graph, fast);
  for (const Node* node : graph.nodes()) {
    const auto claimed = claim_of.find(node);
    if (claimed == claim_of.end()) {
      tracker.append(on_reference(*node, graph, std::move(partition.refusals[node])));
    } else if (claimed->second->nodes.back() == node) {
      tracker.append({std::move(*claimed->second), fast->name()});
    }
  }
  return tracker.take_steps();
}

}  // namespace sardonyx
