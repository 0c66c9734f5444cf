#include "tools/sardonyx/compare_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

void print_sentence(const std::string& text, std::string_view lead = "") {
  print_line(wrap(lead, words_of(printable(text))));
}

void print_deviation(const NamedDeviation& result) {
  const auto& [name, deviation] = result;
  if (!deviation.is_excessive()) {
    print_sentence(deviation.share == 0          ? name + " is equal"
                   : std::isinf(deviation.share) ? name + " is another sound result"
                                                 : fmt::format("{} agrees to {:.1e}", name, deviation.share),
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
        "Only the whole model differs, and by more than its steps' rounding errors explain. The fault may "
        "lie between "
        "steps, as in a pass that `explain` lists. --output NAME shows how far it agrees.");
  } else if (comparison.magnifies_rounding) {
    print_sentence("The model magnifies rounding errors: those of its steps move its outputs about as far.");
  }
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

}  // namespace

bool any_excessive(const std::vector<NamedDeviation>& results) {
  return std::ranges::any_of(results, &Deviation::is_excessive, &NamedDeviation::deviation);
}

bool found_difference(const CompareReport& report) {
  return any_excessive(report.expected) ||
         (report.backends && (report.backends->fault || any_excessive(report.backends->outputs)));
}

void print_report(const CompareReport& report) {
  if (!report.expected.empty()) print_line("Against the expected outputs:");
  for (const NamedDeviation& output : report.expected) print_deviation(output);
  if (report.backends) print_comparison(*report.backends);
  if (report.saved_case) print_line("The step is saved as a test case in " + printable(*report.saved_case));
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

}  // namespace sardonyx::tools
