#include <re2/re2.h>

#include "core/error.h"
#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/conformance_report.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

std::vector<conformance::Case> select_cases(const Options& options) {
  const RE2 filter(options.filter, RE2::Quiet);
  if (!filter.ok()) invalid_input("--filter is not a regular expression: {}", filter.error());
  std::vector<conformance::Case> selected;
  for (const std::string& folder : options.folders) {
    const std::vector<conformance::Case> found = conformance::find_cases(folder);
    if (found.empty()) {
      invalid_input("{}: no cases found; a case is a folder with model.onnx and test_data_set_0", folder);
    }
    for (const conformance::Case& test : found) {
      if (RE2::PartialMatch(test.name, filter)) selected.push_back(test);
    }
  }
  if (selected.empty()) invalid_input("no cases match the filter \"{}\"", options.filter);
  return selected;
}

}  // namespace

ExitStatus conformance_command(const Options& options) {
  conformance::RunOptions run{options.compile, options.max_memory, options.freeze};
  if (options.exceptions) run.rules = conformance::read_rules(*options.exceptions);
  const std::vector<conformance::Case> cases = select_cases(options);

  ConformanceReport report;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::string& name = cases[i].name;
    if (options.verbose) print_diagnostic("running", name);
    show_progress(fmt::format("[{}/{}] {}", i + 1, cases.size(), name));
    conformance::Result result = run_case(cases[i], run);
    show_progress({});
    if (result.failure && !options.json) {
      print_line(fmt::format("FAILED {}: {}", printable(name), printable_lines(*result.failure)));
    }
    report.add(std::move(result));
  }

  print_line(options.json ? report.json().text() : report.summary());
  if (options.junit) write_files({{*options.junit, report.junit()}});
  return report.all_passed() ? ExitStatus::Success : ExitStatus::FoundDifference;
}

}  // namespace sardonyx::tools
