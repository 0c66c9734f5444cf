#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tools/commands.h"
#include "tools/comparison.h"
#include "tools/console.h"
#include "tools/expected_outputs.h"
#include "tools/inputs.h"
#include "tools/saved_case.h"
#include "tools/text.h"
#include "tools/watchdog.h"

namespace sardonyx::tools {
namespace {

struct CompareReport {
  /// Against another runtime's results.
  std::vector<NamedDeviation> expected;
  std::optional<Comparison> backends;
  std::optional<std::string> saved_case;
};

bool any_excessive(const std::vector<NamedDeviation>& results) {
  return std::ranges::any_of(results, &Deviation::is_excessive, &NamedDeviation::deviation);
}

bool found_difference(const CompareReport& report) {
  return any_excessive(report.expected) ||
         (report.backends && (report.backends->fault || any_excessive(report.backends->outputs)));
}

void print_sentence(const std::string& text, std::string_view lead = "") {
  print_line(wrap(lead, words_of(printable(text))));
}

void print_deviation(const NamedDeviation& result) {
  const auto& [name, deviation] = result;
  if (!deviation.is_excessive()) {
    print_sentence(
        deviation.share == 0 ? name + " is equal" : fmt::format("{} agrees to {:.1e}", name, deviation.share),
        "  ");
    return;
  }
  print_sentence(name + " differs", "  ");
  print_sentence(deviation.description, "    ");
  if (std::isinf(deviation.share)) return;
  print_sentence(fmt::format("that is {:.1e} of the largest value, {:.4g}; the tolerance is {:g}",
                             deviation.share, deviation.largest, deviation.tolerance),
                 "    ");
}

void print_fault(const FaultyStep& fault) {
  print_line(fmt::format("Step {} is the first to differ from the reference:", fault.number));
  print_line(wrap("  ", title_words(fault.step)));
  print_line(wrap("  nodes: ", node_words(fault.step)));
  print_deviation(fault.result);
}

void print_comparison(const Comparison& comparison) {
  if (comparison.fault) return print_fault(*comparison.fault);
  print_sentence(comparison.steps_agreeing == 0
                     ? "There is no step to compare: only the reference backend has any."
                     : fmt::format("No step differs from the reference: {} compared, the worst to {:.1e}.",
                                   comparison.steps_agreeing, comparison.worst_step_share));
  if (comparison.steps_on_other_kernels > 0) {
    print_sentence(
        fmt::format("{} of them got another kernel when cut out.", comparison.steps_on_other_kernels));
  }
  print_line("The whole model against the reference:");
  for (const NamedDeviation& output : comparison.outputs) print_deviation(output);
  for (const std::string& name : comparison.random_outputs) print_sentence(name + " is random", "  ");
  if (any_excessive(comparison.outputs)) {
    print_sentence(
        "Only the whole model differs. Either it magnifies rounding errors, or the fault lies between steps. "
        "--output NAME shows how far it agrees.");
  }
}

void print_report(const CompareReport& report) {
  if (!report.expected.empty()) print_line("Against the expected outputs:");
  for (const NamedDeviation& output : report.expected) print_deviation(output);
  if (report.backends) print_comparison(*report.backends);
  if (report.saved_case) print_line("The step is saved as a test case in " + printable(*report.saved_case));
}

Json deviation_json(const NamedDeviation& result) {
  const auto& [name, deviation] = result;
  return Json::object({{"name", name},
                       {"agrees", !deviation.is_excessive()},
                       {"error", deviation.share},
                       {"message", deviation.description}});
}

Json deviations_json(const std::vector<NamedDeviation>& results) {
  std::vector<Json> entries;
  std::ranges::transform(results, std::back_inserter(entries), deviation_json);
  return Json::array(entries);
}

Json fault_json(const FaultyStep& fault) {
  Json::Members members = json_members(fault.step);
  members.emplace_back("number", fault.number);
  members.emplace_back("result", deviation_json(fault.result));
  return Json::object(members);
}

void print_report_as_json(const CompareReport& report) {
  const Comparison backends = report.backends.value_or(Comparison{});
  print_line(Json::object({{"agrees", !found_difference(report)},
                           {"step", backends.fault ? fault_json(*backends.fault) : nullptr},
                           {"steps_agreeing", backends.steps_agreeing},
                           {"outputs", deviations_json(backends.outputs)},
                           {"expected", deviations_json(report.expected)},
                           {"case", report.saved_case ? Json(*report.saved_case) : nullptr}})
                 .text());
}

}  // namespace

ExitStatus compare_command(const Options& options) {
  Watchdog watchdog(options.timeout_seconds);
  const bool has_two_backends =
      is_available(Backend::OneDnn) && options.compile.backend != Backend::Reference;
  if (!has_two_backends && options.expected.empty()) {
    invalid_input("the reference backend alone has nothing to be compared with; give --expect");
  }
  if (options.case_folder) require_vacant(*options.case_folder);
  const Model model = with_fetched(open_model(options), options.fetched);
  const std::vector<NamedValue> expected = read_expected_outputs(model, options.expected);
  // Saved outputs go with particular inputs.
  const bool may_invent = expected.empty() || options.random;
  const std::vector<NamedValue> inputs =
      gather_inputs(model, options, may_invent ? MissingInputs::Randomize : MissingInputs::Refuse);
  const ModelRunner backend = make_runner(options.compile, options.max_memory, watchdog);

  CompareReport report;
  if (!expected.empty()) {
    const Outputs actual = backend(model, inputs, {});
    for (const auto& [name, value] : expected) {
      report.expected.push_back({name, measure_deviation(actual[name], value, options.tolerance)});
    }
  }
  if (has_two_backends && (expected.empty() || any_excessive(report.expected))) {
    const ModelRunner reference =
        make_runner({Backend::Reference, options.compile.threads}, options.max_memory, watchdog);
    report.backends = compare_with_reference(model, inputs, backend, reference, options.tolerance);
  }
  if (options.case_folder && report.backends && report.backends->fault) {
    save_case(*report.backends->fault, *options.case_folder);
    report.saved_case = options.case_folder;
  } else if (options.case_folder) {
    print_diagnostic("note", "no step was found to differ, so no case is saved");
  }
  (options.json ? print_report_as_json : print_report)(report);
  return found_difference(report) ? ExitStatus::FoundDifference : ExitStatus::Success;
}

}  // namespace sardonyx::tools
