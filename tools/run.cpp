#include <algorithm>

#include "core/error.h"
#include "tools/commands.h"
#include "tools/debugging/finite_check.h"
#include "tools/inputs/input_folder.h"
#include "tools/inputs/inputs.h"
#include "tools/output_files.h"
#include "tools/ranking.h"
#include "tools/support/console.h"
#include "tools/support/summary.h"
#include "tools/support/text.h"
#include "tools/support/watchdog.h"

namespace sardonyx::tools {
namespace {

struct RunResult {
  Outputs outputs{std::vector<NamedValue>()};
  /// What `--check-finite` found, which is reported in place of the outputs.
  std::vector<FiniteFinding> not_finite;
};

// `file` is the one of a folder that a result is for, or else empty.
void print_heading(const std::string& file) {
  if (!file.empty()) print_line(fmt::format("== {}", printable(file)));
}

void print_entries(const std::string& key, const std::vector<Json>& entries, const std::string& file) {
  Json::Members result{{key, Json::array(entries)}};
  if (!file.empty()) result.emplace(result.begin(), "input", file);
  print_line(Json::object(result).text());
}

// One loaded model, for one set of inputs or many.
class LoadedRunner {
 public:
  explicit LoadedRunner(const Options& options)
      : options_(options),
        watchdog_(options.timeout_seconds),
        ranking_(options),
        model_(with_fetched(open_model(options), options.fetched)),
        session_(model_.compile(options.compile).session({.max_memory = options.max_memory})) {}

  const Model& model() const { return model_; }

  RunResult run(const std::vector<std::string>& arguments) {
    watchdog_.allow_exit();
    Options options = options_;
    options.inputs = arguments;
    const std::vector<NamedValue> inputs =
        gather_inputs(model_, options, options.random ? MissingInputs::Randomize : MissingInputs::Refuse);
    RunResult result;
    if (options.check_finite) {
      result.not_finite =
          find_non_finite_nodes(model_, inputs, make_runner(options.compile, options.max_memory, watchdog_));
      if (!result.not_finite.empty()) return result;
    }
    result.outputs = watchdog_.run(session_, inputs);
    if (options.check_finite) result.not_finite = find_non_finite_outputs(result.outputs);
    return result;
  }

  ExitStatus report(const RunResult& result, const std::filesystem::path& file = {}) const {
    if (result.not_finite.empty()) {
      report_outputs(result.outputs, file);
      return ExitStatus::Success;
    }
    report_findings(result.not_finite, file);
    return ExitStatus::FoundDifference;
  }

 private:
  void report_findings(const std::vector<FiniteFinding>& findings, const std::string& file) const {
    if (options_.json) {
      std::vector<Json> entries;
      std::ranges::transform(findings, std::back_inserter(entries), finding_json);
      print_entries("not_finite", entries, file);
    } else {
      print_heading(file);
      for (const FiniteFinding& finding : findings) print_line(finding_text(finding));
    }
  }

  void report_outputs(const Outputs& outputs, const std::filesystem::path& file) const {
    ranking_.require_scores(outputs);
    std::vector<std::string> paths;
    if (options_.output_folder)
      paths = save_outputs(outputs, model_, *options_.output_folder / file.filename(), options_.format);
    if (options_.json) {
      print_json(outputs, paths, file);
    } else {
      print_text(outputs, paths, file);
    }
  }

  void print_json(const Outputs& outputs, const std::vector<std::string>& paths,
                  const std::string& file) const {
    std::vector<Json> entries;
    for (const NamedValue& output : outputs) {
      const bool ranked = ranking_.applies_to(output.value);
      Json::Members members =
          json_members(output, paths.empty() && !ranked ? Elements::Include : Elements::Omit);
      if (ranked) members.emplace_back("top", ranking_.json(output.value.tensor()));
      if (!paths.empty()) members.emplace_back("file", paths[entries.size()]);
      entries.push_back(Json::object(members));
    }
    print_entries("outputs", entries, file);
  }

  void print_text(const Outputs& outputs, const std::vector<std::string>& paths,
                  const std::string& file) const {
    print_heading(file);
    auto path = paths.begin();
    for (const NamedValue& output : outputs) {
      print_line(ranking_.applies_to(output.value) ? ranking_.text(output) : summarize(output));
      if (path != paths.end()) print_line("  saved as " + printable(*path++));
    }
  }

  const Options& options_;
  Watchdog watchdog_;
  Ranking ranking_;
  Model model_;
  Session session_;
};

// Says what is wrong with a file that cannot be run, and returns nothing.
std::optional<RunResult> try_run(LoadedRunner& runner, const FolderRun& run) {
  try {
    return runner.run(run.arguments);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled) throw;
    const std::string_view message = error.what();
    const bool names_file = message.starts_with(run.file.string());
    print_error(names_file ? message : fmt::format("{}: {}", printable(run.file.string()), message));
    return std::nullopt;
  }
}

std::string progress_bar(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  return fmt::format("[{:.<{}}] {}/{}", std::string(kWidth * done / total, '#'), kWidth, done, total);
}

// One bad file does not stop the rest.
ExitStatus run_each(LoadedRunner& runner, const std::vector<FolderRun>& runs) {
  ExitStatus status = ExitStatus::Success;
  std::size_t failures = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    show_progress(fmt::format("{} {}", progress_bar(i, runs.size()), runs[i].file.filename().string()));
    const std::optional<RunResult> result = try_run(runner, runs[i]);
    show_progress("");
    if (result) {
      status = std::max(status, runner.report(*result, runs[i].file));
    } else {
      ++failures;
    }
  }
  if (failures > 0) invalid_input("{} of {} could not be run", failures, counted(std::ssize(runs), "file"));
  return status;
}

}  // namespace

ExitStatus run_command(const Options& options) {
  LoadedRunner runner(options);
  const std::vector<FolderRun> runs = runs_in_folder(runner.model(), options.inputs);
  return runs.empty() ? runner.report(runner.run(options.inputs)) : run_each(runner, runs);
}

}  // namespace sardonyx::tools
