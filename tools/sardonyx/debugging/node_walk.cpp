#include "tools/sardonyx/debugging/node_walk.h"

#include <algorithm>

#include "core/elements.h"
#include "runtime/execute/feed.h"
#include "tools/sardonyx/support/watchdog.h"

namespace sardonyx::tools {

ModelRunner make_runner(const CompileOptions& compile, std::size_t max_memory, Watchdog& watchdog) {
  return [compile, max_memory, &watchdog](const Model& model, const std::vector<NamedValue>& inputs,
                                          const StepObserver& observer) {
    watchdog.allow_exit();
    Session session = model.compile(compile).session({max_memory, observer});
    return watchdog.run(session, inputs);
  };
}

NodeWalk::NodeWalk(Model model, const std::vector<NamedValue>& inputs, ModelRunner runner)
    : model_(std::move(model)),
      graph_(graph_of(model_)),
      runner_(std::move(runner)),
      known_(graph_.values.size()),
      last_use_(graph_.values.size()) {
  for (std::size_t value = 0; value < known_.size(); ++value) {
    known_[value].constant = graph_.values[value].constant;
  }
  const Feed feed = Feeder(graph_).feed(inputs);
  for (std::size_t i = 0; i < feed.inputs.size(); ++i)
    known_[feed.inputs[i]] = {.value = owned(feed.values[i])};

  const std::vector<bool> needed = needed_nodes(graph_);
  for (std::size_t position = 0; position < needed.size(); ++position) {
    if (!needed[position]) continue;
    positions_.push_back(position);
    keep_until(graph_.nodes[position], position);
  }
  for (const ValueId output : graph_.outputs) last_use_[output] = graph_.nodes.size();
}

void NodeWalk::keep_until(const Node& node, std::size_t position) {
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const ValueId value : *values) {
      if (value != kAbsent) last_use_[value] = std::max(last_use_[value], position);
    }
  }
}

void NodeWalk::run(std::size_t position) {
  for (; !held_.empty() && held_.begin()->first < position; held_.erase(held_.begin()))
    known_[held_.begin()->second] = {};

  std::vector<ValueId> outputs = graph_.nodes[position].outputs;
  std::erase(outputs, kAbsent);
  const ModelCut cut = cut_out(model_, std::span(&position, 1), outputs, known_);
  const Outputs results = runner_(cut.model, cut.inputs, {});
  for (std::size_t i = 0; i < outputs.size(); ++i) known_[outputs[i]].value = results[i];
  for (const ValueId output : outputs) held_.emplace(last_use_[output], output);
}

void NodeWalk::freeze_results(const Node& node) {
  for (const ValueId output : node.outputs) {
    if (output == kAbsent || !known_[output].value.is_tensor()) continue;
    known_[output] = {make_constant(known_[output].value.tensor())};
  }
}

Value NodeWalk::value(ValueId id) const {
  return known_[id].constant ? known_[id].constant->tensor() : known_[id].value;
}

}  // namespace sardonyx::tools
