#include <fmt/format.h>

#include <map>

#include "tools/commands.h"
#include "tools/console.h"
#include "tools/inputs.h"
#include "tools/step_log.h"
#include "tools/text.h"

namespace sardonyx::tools {
namespace {

void print_step(std::size_t number, const StepRecord& record) {
  const Step& step = record.step;
  std::vector<std::string> title = title_words(step);
  if (record.calls > 1) title.push_back(fmt::format("{} times", record.calls));
  const std::string lead = fmt::format("{:4}  {:11}", number, step.backend);
  print_line(wrap(lead, title));

  const auto print_detail = [&](std::string_view label, const std::vector<std::string>& words) {
    if (!words.empty()) print_line(wrap(fmt::format("{:>{}}  ", label, lead.size() - 2), words));
  };
  std::vector<std::string> nodes;
  nodes.reserve(step.nodes.size());
  for (const std::string& node : step.nodes) nodes.push_back(printable(node));
  print_detail("nodes", nodes);
  print_detail("note", words_of(printable(step.note)));
}

struct BackendTotals {
  std::int64_t steps = 0;
  std::int64_t nodes = 0;
  std::int64_t layout_changes = 0;
  std::map<std::string, int> operators;
};

void print_totals(const std::string& backend, const BackendTotals& totals) {
  std::string line =
      fmt::format("{}: {} in {}", backend, counted(totals.nodes, "node"), counted(totals.steps, "step"));
  if (totals.layout_changes > 0) line += ", and " + counted(totals.layout_changes, "layout change");
  print_line(line);
  std::vector<std::string> words;
  for (const auto& [name, count] : totals.operators) {
    if (!words.empty()) words.back() += ',';
    words.push_back(fmt::format("{} {}", count, printable(name)));
  }
  if (!words.empty()) print_line(wrap("  ", words));
}

void print_text(const std::vector<StepRecord>& records) {
  std::map<std::string, BackendTotals> backends;
  for (std::size_t i = 0; i < records.size(); ++i) {
    print_step(i + 1, records[i]);
    const Step& step = records[i].step;
    BackendTotals& totals = backends[step.backend];
    ++(step.nodes.empty() ? totals.layout_changes : totals.steps);
    totals.nodes += std::ssize(step.nodes);
    for (const std::string& name : step.operators) ++totals.operators[name];
  }
  print_line(records.empty() ? "No step ran: the outputs are inputs, constants or views of them." : "");
  for (const auto& [backend, totals] : backends) print_totals(backend, totals);
}

void print_json(const std::vector<StepRecord>& records) {
  std::vector<Json> steps;
  for (const StepRecord& record : records) {
    Json::Members members = json_members(record.step);
    members.emplace_back("calls", record.calls);
    steps.push_back(Json::object(members));
  }
  print_line(Json::object({{"steps", Json::array(steps)}}).text());
}

}  // namespace

// Kernels are chosen for concrete shapes, so the only sure way to know them is to run the model.
ExitStatus explain_command(const Options& options) {
  const Model model = open_model(options);
  StepLog log;
  Session session = model.compile(options.compile).session(log.session_options(options.max_memory));
  session.run(gather_inputs(model, options, MissingInputs::Randomize));
  (options.json ? print_json : print_text)(log.records());
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
