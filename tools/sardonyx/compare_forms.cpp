#include "tools/sardonyx/compare_forms.h"

#include <algorithm>

#include "core/convert.h"
#include "core/error.h"
#include "core/type_set.h"
#include "tools/sardonyx/debugging/noise/noise_chart.h"
#include "tools/sardonyx/inputs/inputs.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/json.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

// A converter to float16 may change the types of the inputs too.
std::vector<NamedValue> inputs_for(const Model& other, const Options& options,
                                   const std::vector<NamedValue>& given) {
  std::vector<NamedValue> inputs;
  for (const ValueInfo& wanted : other.inputs()) {
    const auto found = std::ranges::find(given, wanted.name, &NamedValue::name);
    if (found == given.end() && is_ignored(wanted)) continue;
    if (found == given.end())
      invalid_input("--against: {} has an input {:?}, which {} has not", *options.other_model, wanted.name,
                    options.model);
    Value value = found->value;
    if (value.is_tensor() && kFloats.contains(value.type().element) && kFloats.contains(wanted.type.element))
      value = make_tensor<double>(wanted.type.element, value.shape(), widen<double>(value.tensor()));
    inputs.push_back({wanted.name, std::move(value)});
  }
  return inputs;
}

void print_text(const NoiseReport& report) {
  for (const ValueNoise& value : report.values)
    print_line(fmt::format("{:>9}  {}", describe_noise(value.noise), printable(value.name)));
  print_line();
  if (!report.worst) return print_line("The signal-to-noise ratio falls nowhere.");
  const ValueNoise& worst = report.values[*report.worst];
  const std::string sentence =
      fmt::format("The signal-to-noise ratio falls most at node {:?} ({}), from {} to {}.", worst.node,
                  worst.op, describe_noise(worst.noise_before), describe_noise(worst.noise));
  print_line(wrap("", words_of(printable(sentence))));
}

void print_json(const NoiseReport& report) {
  const auto ratio = [](double noise) { return noise == 0 ? nullptr : Json(decibels(noise)); };
  std::vector<Json> values;
  values.reserve(report.values.size());
  for (const ValueNoise& value : report.values)
    values.push_back(Json::object({{"name", value.name},
                                   {"snr_db", ratio(value.noise)},
                                   {"counterpart", value.counterpart},
                                   {"node", value.node}}));
  print_line(Json::object({{"values", Json::array(values)},
                           {"node", report.worst ? Json(report.values[*report.worst].node) : nullptr}})
                 .text());
}

}  // namespace

ExitStatus compare_forms(const Options& options, const ModelRunner& runner) {
  if (options.chart_file && !lower_case(*options.chart_file).ends_with(".svg"))
    invalid_input("--chart writes an .svg file, but got {:?}", *options.chart_file);
  const Model model = with_fetched(open_model(options), options.fetched),
              other = Model::load(*options.other_model);
  const std::vector<NamedValue> inputs = gather_inputs(model, options, MissingInputs::Randomize);
  const std::vector<RealValue> counterparts = real_values(other, inputs_for(other, options, inputs), runner);
  const NoiseReport report = measure_noise(graph_of(model), real_values(model, inputs, runner), counterparts);
  if (report.values.empty())
    invalid_input("--against: no value of {} has a counterpart in {}", options.model, *options.other_model);
  if (options.chart_file) {
    const auto file_name = [](const std::string& path) {
      return std::filesystem::path(path).filename().string();
    };
    write_files({{*options.chart_file, draw_noise(report, file_name(options.model) + " against " +
                                                              file_name(*options.other_model))}});
  }
  (options.json ? print_json : print_text)(report);
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
