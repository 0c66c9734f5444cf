#include "tools/inputs.h"

#include <algorithm>

#include "core/error.h"
#include "tools/console.h"
#include "tools/input_file.h"
#include "tools/random_input.h"
#include "tools/summary.h"

namespace sardonyx::tools {
namespace {

struct Binding {
  ValueInfo input;
  bool has_initializer;
  std::optional<std::string> file;

  bool is_open() const { return !has_initializer && !file; }
};

// One line for each input that has no initializer.
std::string list_inputs(const std::vector<Binding>& bindings) {
  std::string text;
  for (const auto& [input, has_initializer, file] : bindings) {
    if (has_initializer) continue;
    text += fmt::format("\n  {:?}: {} {}", input.name, to_string(input.type),
                        input.shape ? to_string(*input.shape) : "of any shape");
  }
  return text.empty() ? "the model takes no inputs" : "the model takes:" + text;
}

// Both a name and a path may hold "=", so the model's names decide where an argument splits.
bool bind_by_name(const std::string& argument, std::vector<Binding>& bindings) {
  Binding* longest = nullptr;
  for (Binding& binding : bindings) {
    if (!argument.starts_with(binding.input.name + '=')) continue;
    if (longest == nullptr || binding.input.name.size() > longest->input.name.size()) longest = &binding;
  }
  if (longest == nullptr) return false;
  if (longest->file) invalid_input("input \"{}\" is given twice", longest->input.name);
  longest->file = argument.substr(longest->input.name.size() + 1);
  return true;
}

void bind_by_position(const std::string& argument, std::vector<Binding>& bindings) {
  if (const std::size_t equals = argument.find('=');
      equals != std::string::npos && !std::filesystem::exists(argument)) {
    invalid_input("no input is named \"{}\"; {}", argument.substr(0, equals), list_inputs(bindings));
  }
  const auto open = std::ranges::find_if(bindings, &Binding::is_open);
  if (open == bindings.end()) invalid_input("no input is left for {}; {}", argument, list_inputs(bindings));
  open->file = argument;
}

std::vector<Binding> bind_files(const Model& model, const std::vector<std::string>& arguments) {
  std::vector<Binding> bindings;
  for (const ValueInfo& input : model.inputs()) bindings.push_back({input, false});
  for (const ValueInfo& input : model.optional_inputs()) bindings.push_back({input, true});
  std::vector<std::string> nameless;
  for (const std::string& argument : arguments) {
    if (!bind_by_name(argument, bindings)) nameless.push_back(argument);
  }
  for (const std::string& argument : nameless) bind_by_position(argument, bindings);
  return bindings;
}

}  // namespace

Model open_model(const Options& options) {
  Model model = Model::load(options.model);
  for (const std::string& warning : model.warnings()) print_diagnostic("warning", warning);
  return model;
}

std::vector<NamedValue> gather_inputs(const Model& model, const Options& options, MissingInputs missing) {
  const std::vector<Binding> bindings = bind_files(model, options.inputs);
  RandomInputs random(model.inputs(), options);
  std::vector<NamedValue> values;
  for (const auto& [input, has_initializer, file] : bindings) {
    if (!file) continue;
    values.push_back({input.name, read_input_file(*file, input)});
    random.learn_sizes(input, values.back().value);
  }
  for (const Binding& binding : bindings) {
    if (!binding.is_open()) continue;
    const ValueInfo& input = binding.input;
    if (input.type.optional) {
      values.push_back({input.name, Value()});
    } else if (missing == MissingInputs::Randomize) {
      values.push_back({input.name, random.make(input)});
      print_diagnostic("note",
                       fmt::format("input {:?} is random: {}", input.name, headline(values.back().value)));
    } else {
      invalid_input("input \"{}\" is missing: give a file for it, or use --random; {}", input.name,
                    list_inputs(bindings));
    }
  }
  return values;
}

}  // namespace sardonyx::tools
