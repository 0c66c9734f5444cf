#include "tools/sardonyx/inputs/binding.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/error.h"
#include "tools/sardonyx/inputs/name_index.h"
#include "tools/sardonyx/inputs/random_input.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/suggestion.h"
#include "tools/sardonyx/tables/column_choice.h"
#include "tools/sardonyx/tables/fitting.h"

namespace sardonyx::tools {
namespace {

// A suggestion takes a look at every input.
constexpr std::size_t kMostSuggestions = 10;

// With a line for each input that has no initializer.
[[noreturn]] void refuse_listing_inputs(const std::string& fault, const std::vector<Binding>& bindings) {
  std::vector<std::string> lines;
  for (const Binding& binding : bindings) {
    if (binding.has_initializer) continue;
    const ValueInfo& input = binding.input;
    lines.push_back(fmt::format("{:?}: {} {}", input.name, to_string(input.type),
                                input.shape ? to_string(*input.shape) : "of any shape"));
  }
  fail_with_list(ErrorKind::InvalidInput,
                 fault + (lines.empty() ? "; the model takes no inputs" : "; the model takes:"), lines);
}

bool is_any_set(const ImageOptions& image) {
  const ImageOptions unset;
  return image.scale || image.crop || image.bicubic || image.bgr || image.mean != unset.mean ||
         image.deviation != unset.deviation;
}

// What says which input it is for is bound first: NAME=FILE, a member, a column, a file's own name. The rest
// goes by position.
class Binder {
 public:
  Binder(const Model& model, const Options& options) : options_(options), index_(all_inputs(model)) {
    const std::size_t required = model.inputs().size();
    for (const ValueInfo& input : all_inputs(model))
      bindings_.push_back({with_sizes(input, options.sizes), bindings_.size() >= required});
  }

  std::vector<Binding> bind_all() {
    for (const std::string& argument : options_.inputs) {
      if (const std::optional<NamedArgument> named = index_.split(argument)) {
        bind(named->index, is_literal(named->source)
                               ? open_literal(named->source)
                               : open_member(named->source, index_.names()[named->index], options_));
      } else {
        bind_members(argument);
      }
    }
    bind_tables_by_column();
    bind_by_file_name_or_position();
    give_chosen_columns();
    const auto has_image = [](const Binding& binding) { return binding.data.is_image; };
    if (is_any_set(options_.image) && std::ranges::none_of(bindings_, has_image))
      print_diagnostic("warning", "no input is an image, so the options for images are not applied");
    return std::move(bindings_);
  }

 private:
  struct Nameless {
    std::string argument;
    InputData data;
  };

  void bind(std::size_t input, InputData data) {
    if (bindings_[input].data.read) invalid_input("input \"{}\" is given twice", index_.names()[input]);
    bindings_[input].data = std::move(data);
  }

  std::string no_such_input(const std::string& name, bool suggest = true) const {
    return fmt::format("no input is named {:?}{}", name, suggest ? did_you_mean(name, index_.names()) : "");
  }

  // The members that `numpy.savez` had no names for are nameless too.
  void bind_members(const std::string& path) {
    if (is_literal(path)) return nameless_.push_back({path, open_literal(path)});
    std::error_code no_such_path;
    if (const std::size_t equals = path.find('=');
        equals != std::string::npos && !std::filesystem::exists(path, no_such_path)) {
      refuse_listing_inputs(no_such_input(path.substr(0, equals)), bindings_);
    }
    const std::vector<InputData> entries = open_input_file(path, options_);
    const std::size_t earlier = nameless_.size();
    std::vector<std::string> strays;
    for (const InputData& data : entries) {
      if (const auto named = data.name ? index_.find(*data.name) : std::nullopt) {
        bind(*named, data);
      } else if (!data.name || data.name == fmt::format("arr_{}", nameless_.size() - earlier)) {
        nameless_.push_back({path, data});
      } else {
        strays.push_back(
            fmt::format("{}: {}", path, no_such_input(*data.name, strays.size() < kMostSuggestions)));
      }
    }
    if (strays.size() == entries.size()) refuse_listing_inputs(strays.front(), bindings_);
    for (const std::string& stray : strays)
      print_diagnostic("warning", stray + ", so that member is not used");
  }

  std::vector<std::size_t> open_inputs() const {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
      if (bindings_[i].is_open()) open.push_back(i);
    }
    return open;
  }

  void bind_tables_by_column() {
    const std::size_t open = open_inputs().size();
    if (open < 2) return;
    // An input of unknown width takes a whole table, if there is one for each.
    const std::int64_t unknown_width = open > nameless_.size() ? 1 : 0;
    std::vector<Nameless> left;
    for (Nameless& file : nameless_) {
      if (!file.data.table || !bind_columns(file.data, unknown_width)) left.push_back(std::move(file));
    }
    const bool has_spare_input = open_inputs().size() > left.size();
    const auto table =
        std::ranges::find_if(bindings_, [](const Binding& one) { return !one.columns.empty(); });
    if (!options_.table.columns.empty() && has_spare_input && table != bindings_.end())
      bind(open_inputs().front(), table->data);
    nameless_ = std::move(left);
  }

  bool bind_columns(const InputData& data, std::int64_t unknown_width) {
    std::vector<std::size_t> narrow = open_inputs();
    std::erase_if(narrow,
                  [&](std::size_t i) { return row_width(bindings_[i].input).value_or(unknown_width) != 1; });
    std::vector<std::string> names;
    names.reserve(narrow.size());
    for (const std::size_t input : narrow) names.push_back(index_.names()[input]);
    const std::vector<bool> found = has_columns(*data.table, names);
    for (std::size_t i = 0; i < narrow.size(); ++i) {
      if (!found[i]) continue;
      bind(narrow[i], data);
      bindings_[narrow[i]].columns = {names[i]};
    }
    return std::ranges::count(found, true) > 0;
  }

  static std::optional<std::size_t> namesake_of(const InputData& data, const NameMatcher& matcher) {
    return data.name ? std::nullopt : find_namesake(data.path, matcher);
  }

  // These inputs have no place among the files.
  void bind_to_optional_namesakes(const NameMatcher& matcher) {
    std::erase_if(nameless_, [&](const Nameless& file) {
      const std::optional<std::size_t> input = namesake_of(file.data, matcher);
      if (!input || !bindings_[*input].has_initializer) return false;
      bind(*input, file.data);
      return true;
    });
  }

  // Only if every file has an input's name are the names surely meant: ONNX numbers its files input_0,
  // input_1, and Keras its inputs input_1, input_2.
  void bind_by_file_name_or_position() {
    const NameMatcher matcher(index_.names());
    bind_to_optional_namesakes(matcher);
    std::vector<std::optional<std::size_t>> namesakes;
    std::set<std::size_t> named;
    for (const auto& [argument, data] : nameless_) {
      const auto input = namesakes.emplace_back(namesake_of(data, matcher));
      if (input && !bindings_[*input].data.read) named.insert(*input);
    }
    const std::vector<std::size_t> open = open_inputs();
    for (std::size_t i = 0; i < nameless_.size(); ++i) {
      const auto& [argument, data] = nameless_[i];
      const std::optional<std::size_t> namesake = namesakes[i];
      const bool goes_by_name = namesake && named.size() == nameless_.size();
      if (!goes_by_name && namesake && (i >= open.size() || open[i] != *namesake)) {
        refuse_listing_inputs(
            fmt::format("{0} is named after input {1:?}, but is not in its place; say which "
                        "input it is for, as in {1}={0}",
                        argument, index_.names()[*namesake]),
            bindings_);
      }
      if (!goes_by_name && i >= open.size()) {
        refuse_listing_inputs(
            fmt::format("no input is left for {} (to run many files, name their folder)", argument),
            bindings_);
      }
      bind(goes_by_name ? *namesake : open[i], data);
    }
  }

  void give_chosen_columns() {
    if (options_.table.columns.empty()) return;
    bool is_used = false;
    for (Binding& binding : bindings_) {
      if (!binding.data.table || !binding.columns.empty()) continue;
      binding.columns = options_.table.columns;
      is_used = true;
    }
    if (!is_used) invalid_input("--columns is for a table, and for an input that has no column of its name");
  }

  const Options& options_;
  NameIndex index_;
  std::vector<Binding> bindings_;
  std::vector<Nameless> nameless_;
};

}  // namespace

std::vector<ValueInfo> all_inputs(const Model& model) {
  std::vector<ValueInfo> inputs = model.inputs();
  std::ranges::move(model.optional_inputs(), std::back_inserter(inputs));
  return inputs;
}

std::vector<Binding> bind_arguments(const Model& model, const Options& options) {
  return Binder(model, options).bind_all();
}

std::optional<std::size_t> find_namesake(const std::string& path, const NameMatcher& inputs) {
  const std::vector<std::size_t> found = inputs.find(std::filesystem::path(path).stem());
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

void refuse_missing(const Binding& missing, const std::vector<Binding>& bindings) {
  const std::string& name = missing.input.name;
  std::string fault = fmt::format("input \"{}\" is missing: give a file for it, or use --random", name);
  const auto table =
      std::ranges::find_if(bindings, [](const Binding& one) { return one.data.table != nullptr; });
  if (table != bindings.end() && row_width(missing.input).value_or(1) == 1) {
    std::vector<std::string> others;
    for (const Binding& binding : bindings)
      others.insert(others.end(), binding.columns.begin(), binding.columns.end());
    fault = fmt::format("{}: {}, so input {:?} is missing", table->data.path,
                        describe_absence(*table->data.table, name, others), name);
  }
  refuse_listing_inputs(fault, bindings);
}

}  // namespace sardonyx::tools
