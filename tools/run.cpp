#include "core/error.h"
#include "tools/commands.h"
#include "tools/console.h"
#include "tools/input_folder.h"
#include "tools/inputs.h"
#include "tools/output_files.h"
#include "tools/ranking.h"
#include "tools/summary.h"
#include "tools/text.h"

namespace sardonyx::tools {
namespace {

// One loaded model, for one set of inputs or many.
class LoadedRunner {
 public:
  explicit LoadedRunner(const Options& options)
      : options_(options),
        ranking_(options),
        model_(open_model(options)),
        session_(model_.compile(options.compile).session({.max_memory = options.max_memory})) {}

  const Model& model() const { return model_; }

  Outputs run(const std::vector<std::string>& arguments) {
    Options options = options_;
    options.inputs = arguments;
    return session_.run(
        gather_inputs(model_, options, options.random ? MissingInputs::Randomize : MissingInputs::Refuse));
  }

  // `file` is the one of a folder that the outputs are for, or else empty.
  void report(const Outputs& outputs, const std::filesystem::path& file = {}) const {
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

 private:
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
    Json::Members result{{"outputs", Json::array(entries)}};
    if (!file.empty()) result.emplace(result.begin(), "input", file);
    print_line(Json::object(result).text());
  }

  void print_text(const Outputs& outputs, const std::vector<std::string>& paths,
                  const std::string& file) const {
    if (!file.empty()) print_line(fmt::format("== {}", printable(file)));
    auto path = paths.begin();
    for (const NamedValue& output : outputs) {
      print_line(ranking_.applies_to(output.value) ? ranking_.text(output) : summarize(output));
      if (path != paths.end()) print_line("  saved as " + printable(*path++));
    }
  }

  const Options& options_;
  Ranking ranking_;
  Model model_;
  Session session_;
};

// Says what is wrong with a file that cannot be run, and returns nothing.
std::optional<Outputs> try_run(LoadedRunner& runner, const FolderRun& run) {
  try {
    return runner.run(run.arguments);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled) throw;
    const std::string_view message = error.what();
    const bool names_file = message.starts_with(run.file.string());
    print_diagnostic("error", names_file ? message : fmt::format("{}: {}", run.file.string(), message));
    return std::nullopt;
  }
}

std::string progress_bar(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  return fmt::format("[{:.<{}}] {}/{}", std::string(kWidth * done / total, '#'), kWidth, done, total);
}

// One bad file does not stop the rest.
void run_each(LoadedRunner& runner, const std::vector<FolderRun>& runs) {
  std::size_t failures = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    show_progress(fmt::format("{} {}", progress_bar(i, runs.size()), runs[i].file.filename().string()));
    const std::optional<Outputs> outputs = try_run(runner, runs[i]);
    show_progress("");
    if (outputs) {
      runner.report(*outputs, runs[i].file);
    } else {
      ++failures;
    }
  }
  if (failures > 0) invalid_input("{} of {} could not be run", failures, counted(std::ssize(runs), "file"));
}

}  // namespace

ExitStatus run_command(const Options& options) {
  LoadedRunner runner(options);
  if (const std::vector<FolderRun> runs = runs_in_folder(runner.model(), options.inputs); runs.empty()) {
    runner.report(runner.run(options.inputs));
  } else {
    run_each(runner, runs);
  }
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
