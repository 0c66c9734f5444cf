#include "tools/sardonyx/compare.h"

#include "core/error.h"
#include "tools/sardonyx/compare_forms.h"
#include "tools/sardonyx/compare_report.h"
#include "tools/sardonyx/debugging/saved_case.h"
#include "tools/sardonyx/inputs/expected_outputs.h"
#include "tools/sardonyx/inputs/inputs.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/watchdog.h"

namespace sardonyx::tools {
namespace {

std::vector<NamedDeviation> compare_with_expected(const Outputs& outputs,
                                                  const std::vector<ExpectedOutput>& expected,
                                                  std::optional<double> tolerance) {
  std::vector<NamedDeviation> results;
  for (const auto& [index, declared, read] : expected) {
    const Value& actual = outputs[index];
    // Text has no type or shape of its own, and a model need not declare them.
    const Value wanted = read(info_of(declared.name, actual, declared.type));
    results.push_back({declared.name, measure_deviation(actual, wanted, tolerance)});
  }
  return results;
}

// With the reference's results as the expected ones.
SavedCase case_of(const FaultyStep& fault) {
  // Only for the huge values of masks, which the absolute tolerance leaves out.
  constexpr double kRelativeTolerance = 1e-6;
  const Deviation& deviation = fault.result.deviation;
  SavedCase saved{graph_of(fault.cut.model),
                  fault.cut.inputs,
                  fault.expected,
                  {kRelativeTolerance, deviation.tolerance * deviation.largest}};
  const auto declare = [&](const std::vector<ValueId>& ids, const std::vector<NamedValue>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      ValueInfo& declared = saved.graph.values[ids[i]].declared;
      declared = info_of(declared.name, values[i].value, declared.type);
    }
  };
  declare(saved.graph.inputs, saved.inputs);
  declare(saved.graph.outputs, saved.outputs);
  return saved;
}

}  // namespace

ExitStatus compare_runners(const Options& options, const ModelRunner& backend, const ModelRunner& reference) {
  if (!reference && options.expected.empty()) {
    invalid_input("the reference backend alone has nothing to be compared with; give --expect");
  }
  if (options.case_folder) require_vacant(*options.case_folder);
  const Model model = with_fetched(open_model(options), options.fetched);
  const std::vector<ExpectedOutput> expected = open_expected_outputs(model, options);
  // Saved outputs go with particular inputs.
  const bool may_invent = expected.empty() || options.random;
  const std::vector<NamedValue> inputs =
      gather_inputs(model, options, may_invent ? MissingInputs::Randomize : MissingInputs::Refuse);

  constexpr double kBFloat16Tolerance = 2e-2;
  const std::optional<double> tolerance = options.compile.precision == Precision::Fast
                                              ? options.tolerance.value_or(kBFloat16Tolerance)
                                              : options.tolerance;
  CompareReport report;
  if (!expected.empty()) {
    report.expected = compare_with_expected(backend(model, inputs, {}), expected, tolerance);
  }
  if (reference && (expected.empty() || any_excessive(report.expected))) {
    report.backends = compare_with_reference(model, inputs, backend, reference, tolerance);
  }
  if (options.case_folder && report.backends && report.backends->fault) {
    save_case(case_of(*report.backends->fault), *options.case_folder);
    report.saved_case = options.case_folder;
  } else if (options.case_folder) {
    print_diagnostic("note", "no step was found to differ, so no case is saved");
  }
  (options.json ? print_report_as_json : print_report)(report);
  return found_difference(report) ? ExitStatus::FoundDifference : ExitStatus::Success;
}

ExitStatus compare_command(const Options& options) {
  Watchdog watchdog(options.timeout_seconds);
  if (options.other_model)
    return compare_forms(options, make_runner(options.compile, options.max_memory, watchdog));
  ModelRunner reference;
  if (is_available(Backend::OneDnn) && options.compile.backend != Backend::Reference) {
    reference = make_runner({Backend::Reference, options.compile.threads}, options.max_memory, watchdog);
  }
  return compare_runners(options, make_runner(options.compile, options.max_memory, watchdog), reference);
}

}  // namespace sardonyx::tools
