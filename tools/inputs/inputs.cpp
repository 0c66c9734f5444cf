#include "tools/inputs/inputs.h"

#include <algorithm>

#include "core/error.h"
#include "tools/inputs/input_file.h"
#include "tools/inputs/name_index.h"
#include "tools/inputs/random_input.h"
#include "tools/support/console.h"
#include "tools/support/suggestion.h"
#include "tools/support/summary.h"

namespace sardonyx::tools {
namespace {

// A suggestion takes a look at every input.
constexpr std::size_t kMostSuggestions = 10;

struct Binding {
  ValueInfo input;
  bool has_initializer;
  InputData data;

  bool is_open() const { return !has_initializer && !data.read; }
};

// With a line for each input that has no initializer.
[[noreturn]] void refuse_listing_inputs(const std::string& fault, const std::vector<Binding>& bindings) {
  std::vector<std::string> lines;
  for (const auto& [input, has_initializer, data] : bindings) {
    if (has_initializer) continue;
    lines.push_back(fmt::format("{:?}: {} {}", input.name, to_string(input.type),
                                input.shape ? to_string(*input.shape) : "of any shape"));
  }
  fail_with_list(ErrorKind::InvalidInput,
                 fault + (lines.empty() ? "; the model takes no inputs" : "; the model takes:"), lines);
}

std::vector<Binding> empty_bindings(const Model& model) {
  const std::size_t required = model.inputs().size();
  std::vector<Binding> bindings;
  for (const ValueInfo& input : all_inputs(model)) bindings.push_back({input, bindings.size() >= required});
  return bindings;
}

std::string no_such_input(const std::string& name, const NameIndex& index, bool suggest = true) {
  return fmt::format("no input is named {:?}{}", name, suggest ? did_you_mean(name, index.names()) : "");
}

void bind_once(Binding& binding, InputData data) {
  if (binding.data.read) invalid_input("input \"{}\" is given twice", binding.input.name);
  binding.data = std::move(data);
}

// Returns what is to be bound by position. That includes the members that `numpy.savez` had no names for.
std::vector<InputData> bind_members(const std::string& path, const Options& options, const NameIndex& index,
                                    std::vector<Binding>& bindings) {
  if (is_literal(path)) return {open_literal(path)};
  std::error_code no_such_path;
  if (const std::size_t equals = path.find('=');
      equals != std::string::npos && !std::filesystem::exists(path, no_such_path)) {
    refuse_listing_inputs(no_such_input(path.substr(0, equals), index), bindings);
  }
  const std::vector<InputData> entries = open_input_file(path, options);
  std::vector<InputData> nameless;
  std::vector<std::string> strays;
  for (const InputData& data : entries) {
    if (const auto named = data.name ? index.find(*data.name) : std::nullopt) {
      bind_once(bindings[*named], data);
    } else if (!data.name || data.name == fmt::format("arr_{}", nameless.size())) {
      nameless.push_back(data);
    } else {
      strays.push_back(
          fmt::format("{}: {}", path, no_such_input(*data.name, index, strays.size() < kMostSuggestions)));
    }
  }
  if (strays.size() == entries.size()) refuse_listing_inputs(strays.front(), bindings);
  for (const std::string& stray : strays) print_diagnostic("warning", stray + ", so that member is not used");
  return nameless;
}

bool is_any_set(const ImageOptions& image) {
  const ImageOptions unset;
  return image.scale || image.crop || image.bicubic || image.bgr || image.mean != unset.mean ||
         image.deviation != unset.deviation;
}

std::vector<Binding> bind_arguments(const Model& model, const Options& options) {
  std::vector<Binding> bindings = empty_bindings(model);
  const NameIndex index(all_inputs(model));
  std::vector<std::pair<std::string, InputData>> nameless;
  for (const std::string& argument : options.inputs) {
    if (const std::optional<NamedArgument> named = index.split(argument)) {
      Binding& binding = bindings[named->index];
      bind_once(binding, is_literal(named->source) ? open_literal(named->source)
                                                   : open_member(named->source, binding.input.name, options));
      continue;
    }
    for (const InputData& data : bind_members(argument, options, index, bindings))
      nameless.emplace_back(argument, data);
  }
  auto open = bindings.begin();
  for (const auto& [path, data] : nameless) {
    open = std::ranges::find_if(open, bindings.end(), &Binding::is_open);
    if (open == bindings.end()) {
      refuse_listing_inputs(
          fmt::format("no input is left for {} (to run many files, name their folder)", path), bindings);
    }
    open->data = data;
  }
  const auto has_image = [](const Binding& binding) { return binding.data.is_image; };
  if (is_any_set(options.image) && std::ranges::none_of(bindings, has_image))
    print_diagnostic("warning", "no input is an image, so the options for images are not applied");
  return bindings;
}

}  // namespace

Model open_model(const Options& options) {
  Model model = Model::load(options.model);
  for (const std::string& warning : model.warnings()) print_diagnostic("warning", warning);
  return model;
}

std::vector<ValueInfo> all_inputs(const Model& model) {
  std::vector<ValueInfo> inputs = model.inputs();
  std::ranges::move(model.optional_inputs(), std::back_inserter(inputs));
  return inputs;
}

std::vector<NamedValue> gather_inputs(const Model& model, const Options& options, MissingInputs missing) {
  const std::vector<Binding> bindings = bind_arguments(model, options);
  RandomInputs random(model.inputs(), options);
  std::vector<NamedValue> values;
  for (const auto& [input, has_initializer, data] : bindings) {
    if (!data.read) continue;
    // Such is an input that `--output` has no need of. Without a type, its file could not be understood.
    if (input.type.optional && input.type.kind == ValueKind::Unknown) {
      values.push_back({input.name, Value()});
      continue;
    }
    values.push_back({input.name, data.read(with_sizes(input, options.sizes))});
    random.learn_sizes(input, values.back().value);
  }
  if (missing == MissingInputs::Randomize && std::ranges::any_of(bindings, &Binding::is_open))
    random.infer_sizes(model);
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
      refuse_listing_inputs(
          fmt::format("input \"{}\" is missing: give a file for it, or use --random", input.name), bindings);
    }
  }
  return values;
}

}  // namespace sardonyx::tools
