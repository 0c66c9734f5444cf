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
    }
    // A pass may have merged distant nodes.
    std::vector<std::size_t>& positions = trace.steps[index].positions;
    std::ranges::sort(positions);
    positions.erase(std::ranges::unique(positions).begin(), positions.end());
    // Several steps may do the work of one DequantizeLinear. It is its own step's, if it has one.
    for (const std::size_t position : positions) {
      if (trace.step_of_node[position] && position != positions.back()) continue;
      trace.step_of_node[position] = index;
      for (const ValueId output : graph.nodes[position].outputs) {
        if (output != kAbsent) trace.step_of_value[output] = index;
      }
    }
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
  for (std::size_t index = 0; index < trace.steps.size(); ++index) {
    std::set<ValueId> own;
    for (const std::size_t position : trace.steps[index].positions) {
      const Node& node = graph.nodes[position];
      for (const ValueId input : node.inputs) {
        if (!own.contains(input)) add_reader(input, index);
      }
      own.insert(node.outputs.begin(), node.outputs.end());
    }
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
