#include "tools/sardonyx/debugging/trace.h"

#include <algorithm>
#include <unordered_map>

namespace sardonyx::tools {
namespace {

void locate_steps(const Graph& graph, Trace& trace) {
  std::unordered_map<std::string_view, std::size_t> position_of;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) position_of[graph.nodes[i].name] = i;
  trace.step_of_node.resize(graph.nodes.size());
  trace.step_of_value.resize(graph.values.size());
  for (std::size_t index = 0; index < trace.steps.size(); ++index) {
    for (const std::string& name : trace.steps[index].step.nodes) {
      const auto found = position_of.find(name);
      if (found == position_of.end()) continue;
      trace.steps[index].positions.push_back(found->second);
      trace.step_of_node[found->second] = index;
      for (const ValueId output : graph.nodes[found->second].outputs) {
        if (output != kAbsent) trace.step_of_value[output] = index;
      }
    }
    // A pass may have merged distant nodes.
    std::ranges::sort(trace.steps[index].positions);
  }
}

void connect_steps(const Graph& graph, Trace& trace) {
  std::vector<bool> is_result(graph.values.size());
  const auto add_reader = [&](ValueId value, std::optional<std::size_t> reader) {
    if (value == kAbsent || !trace.step_of_value[value] || trace.step_of_value[value] == reader) return;
    TracedStep& source = trace.steps[*trace.step_of_value[value]];
    if (!is_result[value]) source.results.push_back(value);
    is_result[value] = true;
    if (reader) source.readers.insert(*reader);
  };
  for (std::size_t position = 0; position < graph.nodes.size(); ++position) {
    if (!trace.step_of_node[position]) continue;
    for (const ValueId input : graph.nodes[position].inputs) add_reader(input, trace.step_of_node[position]);
  }
  for (const ValueId output : graph.outputs) add_reader(output, std::nullopt);
}

}  // namespace

Trace trace_run(const Model& model, const std::vector<NamedValue>& inputs, const ModelRunner& runner) {
  Trace trace{with_unique_names(model)};
  StepLog log;
  const Outputs outputs = runner(trace.model, inputs, log.session_options(0).observer);
  trace.outputs.assign(outputs.begin(), outputs.end());
  for (const StepRecord& record : log.records()) trace.steps.push_back({record});
  locate_steps(graph_of(trace.model), trace);
  connect_steps(graph_of(trace.model), trace);
  return trace;
}

}  // namespace sardonyx::tools
