#include "tools/sardonyx/running/reporter.h"

#include <algorithm>

#include "core/error.h"
#include "tools/sardonyx/outputs/output_files.h"
#include "tools/sardonyx/support/summary.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

void print_heading(const std::string& file) {
  if (!file.empty()) print_line(fmt::format("== {}", printable(file)));
}

void print_entries(const std::string& key, const std::vector<Json>& entries, const std::string& file) {
  Json::Members result{{key, Json::array(entries)}};
  if (!file.empty()) result.emplace(result.begin(), "input", file);
  print_line(Json::object(result).text());
}

}  // namespace

Reporter::Reporter(const Options& options) : options_(options), ranking_(options) {
  if (options.format == FileFormat::Csv) table_.emplace(options.output_folder.value_or(""));
  if (!table_ && !options.table.kept.empty()) invalid_input("--keep requires --format csv");
}

void Reporter::add(const Model& model, const RunResult& result, const RunInputs& inputs,
                   const ListedFile& file) {
  if (!result.not_finite.empty()) {
    status_ = ExitStatus::FoundDifference;
    print_findings(result.not_finite, file.path);
    return add_gap(file);
  }
  ranking_.require_scores(result.outputs);
  if (table_) {
    const ResultColumns columns(result.outputs, inputs.rows.count, ranking_, options_.top.has_value());
    return table_->add(file.path, inputs.rows, inputs.kept_names, columns);
  }
  std::vector<std::string> paths;
  if (options_.output_folder)
    paths =
        save_outputs(result.outputs, model, *options_.output_folder / file.relative_path, options_.format);
  if (options_.json) {
    print_json(result.outputs, paths, file.path);
  } else {
    print_text(result.outputs, paths, file.path);
  }
}

void Reporter::add_gap(const ListedFile& file) {
  if (table_) table_->add_empty_row(file.path);
}

ExitStatus Reporter::finish() {
  if (!table_ || !table_->commit()) return status_;
  const std::string path = table_->path();
  print_line(options_.json ? Json::object({{"file", path}, {"rows", table_->rows()}}).text()
                           : fmt::format("{} saved as {}", counted(table_->rows(), "row"), printable(path)));
  return status_;
}

void Reporter::print_findings(const std::vector<FiniteFinding>& findings, const std::string& file) const {
  if (options_.json) {
    std::vector<Json> entries;
    std::ranges::transform(findings, std::back_inserter(entries), finding_json);
    print_entries("not_finite", entries, file);
  } else {
    print_heading(file);
    for (const FiniteFinding& finding : findings) print_line(finding_text(finding));
  }
}

void Reporter::print_json(const Outputs& outputs, const std::vector<std::string>& paths,
                          const std::string& file) const {
  std::vector<Json> entries;
  for (const NamedValue& output : outputs) {
    const std::optional<NamedScores> ranked = ranking_.to_rank(output.value);
    Json::Members members =
        json_members(output, paths.empty() && !ranked ? Elements::Include : Elements::Omit);
    if (ranked) members.emplace_back("top", ranking_.json(*ranked));
    if (!paths.empty()) members.emplace_back("file", paths[entries.size()]);
    entries.push_back(Json::object(members));
  }
  print_entries("outputs", entries, file);
}

void Reporter::print_text(const Outputs& outputs, const std::vector<std::string>& paths,
                          const std::string& file) const {
  print_heading(file);
  auto path = paths.begin();
  for (const NamedValue& output : outputs) {
    const std::optional<NamedScores> ranked = ranking_.to_rank(output.value);
    print_line(ranked ? fmt::format("{}: {}{}", printable(output.name), headline(output.value),
                                    ranking_.text(*ranked))
                      : summarize(output));
    if (path != paths.end()) print_line("  saved as " + printable(*path++));
  }
}

}  // namespace sardonyx::tools
