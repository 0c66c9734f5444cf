#pragma once

#include <optional>

#include "tools/sardonyx/inputs/many_files.h"
#include "tools/sardonyx/outputs/result_table.h"
#include "tools/sardonyx/running/runner.h"
#include "tools/sardonyx/support/console.h"

namespace sardonyx::tools {

/// Prints and saves the results of `run`.
class Reporter {
 public:
  /// Reads the file of labels, if there is one.
  explicit Reporter(const Options& options);

  bool writes_table() const { return table_.has_value(); }
  /// `file` is the one of many that the result is for. Throws `ErrorKind::Io` if results cannot be written,
  /// and another kind if this one cannot be shown as asked.
  void add(const Model& model, const RunResult& result, const RunInputs& inputs, const ListedFile& file = {});
  /// Keeps the place of a file that could not be run, or of a line of only separators.
  void add_gap(const ListedFile& file = {});
  /// Completes the table of results, if there is one.
  ExitStatus finish();

 private:
  void print_findings(const std::vector<FiniteFinding>& findings, const std::string& file) const;
  void print_json(const Outputs& outputs, const std::vector<std::string>& paths,
                  const std::string& file) const;
  void print_text(const Outputs& outputs, const std::vector<std::string>& paths,
                  const std::string& file) const;

  const Options& options_;
  Ranking ranking_;
  std::optional<ResultTable> table_;
  ExitStatus status_ = ExitStatus::Success;
};

}  // namespace sardonyx::tools
