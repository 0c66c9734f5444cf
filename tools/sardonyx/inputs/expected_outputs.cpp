#include "tools/sardonyx/inputs/expected_outputs.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "tools/sardonyx/inputs/input_file.h"
#include "tools/sardonyx/inputs/name_index.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/suggestion.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

class ExpectedBinder {
 public:
  ExpectedBinder(const Model& model, const Options& options) : options_(options), index_(model.outputs()) {
    for (const ValueInfo& output : model.outputs()) outputs_.push_back({outputs_.size(), output});
  }

  std::vector<ExpectedOutput> bind_all() {
    for (const std::string& argument : options_.expected) {
      if (std::error_code no_such_path; fs::is_directory(argument, no_such_path)) {
        bind_folder(argument);
      } else if (const std::optional<NamedArgument> named = index_.split(argument)) {
        bind_file(named->index, named->source);
      } else {
        bind_members(argument);
      }
    }
    auto open = outputs_.begin();
    for (const auto& [path, data] : nameless_) {
      open = std::find_if(open, outputs_.end(), is_open);
      if (open == outputs_.end()) invalid_input("--expect: no output is left for {}", path);
      open->read = data.read;
    }
    for (const ExpectedOutput& output : outputs_) {
      if (is_open(output))
        print_diagnostic("note", fmt::format("output {:?} has no expected value", output.declared.name));
    }
    std::erase_if(outputs_, is_open);
    return std::move(outputs_);
  }

 private:
  static bool is_open(const ExpectedOutput& output) { return !output.read; }

  void bind(std::size_t index, decltype(ExpectedOutput::read) read) {
    if (!is_open(outputs_[index]))
      invalid_input("--expect: output {:?} is given twice", index_.names()[index]);
    outputs_[index].read = std::move(read);
  }

  void bind_file(std::size_t index, const std::string& path) {
    bind(index,
         [path, &options = options_](const ValueInfo& like) { return read_input_file(path, like, options); });
  }

  void bind_folder(const fs::path& folder) {
    bool found = false;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      for (const char* extension : {"npy", "pb"}) {
        const fs::path path = folder / fmt::format("output_{}.{}", i, extension);
        if (!exists(path)) continue;
        bind_file(i, path);
        found = true;
      }
    }
    if (!found) invalid_input("{}: the folder has no output_0.npy or output_0.pb", folder.string());
  }

  void bind_members(const std::string& path) {
    std::error_code no_such_path;
    if (const std::size_t equals = path.find('=');
        equals != std::string::npos && !fs::exists(path, no_such_path)) {
      refuse_name("--expect", path.substr(0, equals));
    }
    for (const InputData& data : open_input_file(path, options_)) {
      if (data.name) {
        bind(index_of_member(path, *data.name), data.read);
      } else {
        nameless_.emplace_back(path, data);
      }
    }
  }

  // `run --format npz` numbers its members, and so does `numpy.savez` where it is given no names.
  std::size_t index_of_member(const std::string& path, const std::string& member) const {
    if (const std::optional<std::size_t> named = index_.find(member)) return *named;
    const std::optional<std::int64_t> number = parse_size(member.substr(member.find('_') + 1));
    if (number && *number < std::ssize(outputs_) &&
        (member == fmt::format("output_{}", *number) || member == fmt::format("arr_{}", *number))) {
      return *number;
    }
    refuse_name(path, member);
  }

  [[noreturn]] void refuse_name(const std::string& source, const std::string& name) const {
    const std::string suggestion = did_you_mean(name, index_.names());
    invalid_input("{}: no output is named {:?}{}", source, name,
                  suggestion.empty() ? "; --output NAME makes any value one" : suggestion);
  }

  const Options& options_;
  NameIndex index_;
  std::vector<ExpectedOutput> outputs_;
  std::vector<std::pair<std::string, InputData>> nameless_;
};

}  // namespace

std::vector<ExpectedOutput> open_expected_outputs(const Model& model, const Options& options) {
  if (options.expected.empty()) return {};
  return ExpectedBinder(model, options).bind_all();
}

}  // namespace sardonyx::tools
