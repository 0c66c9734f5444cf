#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/error.h"
#include "runtime/program_passes.h"
#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/debugging/drawing.h"
#include "tools/sardonyx/debugging/graphviz.h"
#include "tools/sardonyx/debugging/pass_report.h"
#include "tools/sardonyx/debugging/trace.h"
#include "tools/sardonyx/inputs/inputs.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/support/watchdog.h"

namespace sardonyx::tools {
namespace {

// A backend says why a chain ends before a node that it could have fused. This covers the other lone nodes.
std::string why_alone(const Trace& trace, const TracedStep& traced) {
  if (traced.readers.empty()) return "nothing follows it to be fused";
  if (traced.readers.size() > 1)
    return fmt::format("not fused: {} steps read its result", traced.readers.size());
  const std::size_t next = *traced.readers.begin();
  const Step& reader = trace.steps[next].step;
  if (reader.nodes.size() > 1) return fmt::format("not fused: step {} has taken what follows", next + 1);
  return fmt::format("{} is not fused: this kernel cannot compute it", reader.operators.front());
}

void complete_notes(Trace& trace) {
  for (TracedStep& traced : trace.steps) {
    Step& step = traced.step;
    const bool is_fast = step.backend != to_string(Backend::Reference) && !is_view(step);
    if (is_fast && traced.positions.size() == 1 && step.note.empty()) step.note = why_alone(trace, traced);
  }
}

struct SteplessNodes {
  const char* key;
  const char* title;
  std::vector<const Node*> nodes;
};

std::array<SteplessNodes, 3> find_stepless_nodes(const Trace& trace) {
  SteplessNodes from_constants{"constant", "folded when the model is compiled"};
  SteplessNodes from_shapes{"shape", "folded once the inputs' shapes are known"};
  SteplessNodes unused{"unused", "not needed for any output"};
  const Graph& graph = graph_of(trace.model);
  const std::vector<bool> needed = needed_nodes(graph);
  std::vector<bool> is_constant(graph.values.size());
  for (std::size_t value = 0; value < is_constant.size(); ++value) {
    is_constant[value] = graph.values[value].constant != nullptr;
  }
  for (std::size_t position = 0; position < graph.nodes.size(); ++position) {
    if (trace.step_of_node[position]) continue;
    const Node& node = graph.nodes[position];
    const bool reads_constants = std::ranges::all_of(
        node.inputs, [&](ValueId input) { return input == kAbsent || is_constant[input]; });
    for (const ValueId output : node.outputs) {
      if (output != kAbsent) is_constant[output] = reads_constants;
    }
    SteplessNodes& folded = reads_constants ? from_constants : from_shapes;
    (needed[position] ? folded : unused).nodes.push_back(&node);
  }
  return {from_constants, from_shapes, unused};
}

void print_step(std::size_t number, const StepRecord& record) {
  const Step& step = record.step;
  std::vector<std::string> title = title_words(step);
  if (record.calls > 1) title.push_back(fmt::format("{} times", record.calls));
  const std::string lead = fmt::format("{:4}  {:11}", number, step.backend);
  print_line(wrap(lead, title));

  const auto print_detail = [&](std::string_view label, const std::vector<std::string>& words) {
    if (!words.empty()) print_line(wrap(fmt::format("{:>{}}  ", label, lead.size() - 2), words));
  };
  print_detail("nodes", node_words(step));
  print_detail("note", words_of(printable(step.note)));
}

// "2 Conv, 1 Relu".
void print_operator_counts(const std::vector<std::string>& operators) {
  std::map<std::string, int> counts;
  for (const std::string& name : operators) ++counts[name];
  std::vector<std::string> words;
  for (const auto& [name, count] : counts) {
    if (!words.empty()) words.back() += ',';
    words.push_back(fmt::format("{} {}", count, printable(name)));
  }
  if (!words.empty()) print_line(wrap("  ", words));
}

struct BackendTotals {
  std::int64_t steps = 0;
  std::int64_t layout_changes = 0;
  std::vector<std::string> operators;
};

void print_backend_totals(const std::string& backend, const BackendTotals& totals) {
  std::string line = fmt::format("{}: {} in {}", backend, counted(std::ssize(totals.operators), "node"),
                                 counted(totals.steps, "step"));
  if (totals.layout_changes > 0) line += ", and " + counted(totals.layout_changes, "layout change");
  print_line(line);
  print_operator_counts(totals.operators);
}

void print_idle_totals(std::string_view title, const std::vector<std::string>& operators) {
  if (operators.empty()) return;
  print_line(fmt::format("{}: {}", title, counted(std::ssize(operators), "node")));
  print_operator_counts(operators);
}

void print_text(const Trace& trace, const passes::PassLog& log) {
  std::map<std::string, BackendTotals> backends;
  std::vector<std::string> views;
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = trace.steps[i].step;
    if (is_view(step)) {
      views.push_back(step.operators.front());
      continue;
    }
    print_step(i + 1, trace.steps[i]);
    BackendTotals& totals = backends[step.backend];
    ++(step.nodes.empty() ? totals.layout_changes : totals.steps);
    totals.operators.insert(totals.operators.end(), step.operators.begin(), step.operators.end());
  }
  print_line(backends.empty() ? "No kernel ran: the outputs are inputs, constants or views of them." : "");
  print_passes(log);
  for (const auto& [backend, totals] : backends) print_backend_totals(backend, totals);
  print_idle_totals("views, which move no data and are not listed", views);
  for (const auto& [key, title, nodes] : find_stepless_nodes(trace)) {
    std::vector<std::string> operators;
    operators.reserve(nodes.size());
    for (const Node* node : nodes) operators.emplace_back(node->op->name());
    print_idle_totals(title, operators);
  }
}

void print_json(const Trace& trace, const passes::PassLog& log) {
  std::vector<Json> steps;
  for (const StepRecord& record : trace.steps) {
    Json::Members members = json_members(record.step);
    members.emplace_back("calls", record.calls);
    members.emplace_back("view", is_view(record.step));
    steps.push_back(Json::object(members));
  }
  Json::Members stepless;
  for (const auto& [key, title, nodes] : find_stepless_nodes(trace)) {
    std::vector<Json> names;
    names.reserve(nodes.size());
    for (const Node* node : nodes) names.emplace_back(node->name);
    stepless.emplace_back(key, Json::array(names));
  }
  print_line(Json::object({{"steps", Json::array(steps)},
                           {"without_step", Json::object(stepless)},
                           {"passes", passes_json(log)}})
                 .text());
}

bool asks_for_svg(const std::filesystem::path& file) {
  const std::string extension = lower_case(file.extension().string());
  if (extension != ".svg" && extension != ".dot" && extension != ".gv") {
    invalid_input("--graph writes a .dot or .svg file, but got {:?}", file.string());
  }
  return extension == ".svg";
}

}  // namespace

ExitStatus explain_command(const Options& options) {
  Watchdog watchdog(options.timeout_seconds);
  const bool as_svg = options.graph_file && asks_for_svg(*options.graph_file);
  const Model model = with_fetched(open_model(options), options.fetched);
  const std::vector<NamedValue> inputs = gather_inputs(model, options, MissingInputs::Randomize);
  Trace trace = trace_run(model, inputs, make_runner(options.compile, options.max_memory, watchdog));
  complete_notes(trace);
  if (options.graph_file) {
    const std::string dot = draw_as_dot(trace, inputs);
    write_files({{*options.graph_file, as_svg ? render_as_svg(dot, watchdog) : dot}});
  }
  (options.json ? print_json : print_text)(trace, log_of_passes(trace.model, options.compile, inputs));
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
