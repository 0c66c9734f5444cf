#include "tools/expected_outputs.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "tools/console.h"
#include "tools/input_file.h"
#include "tools/suggestion.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

class ExpectedBinder {
 public:
  ExpectedBinder(const Model& model, const Options& options) : options_(options) {
    for (const ValueInfo& output : model.outputs()) {
      outputs_.push_back({output});
      names_.push_back(output.name);
    }
  }

  std::vector<ExpectedOutput> bind_all() {
    for (const std::string& argument : options_.expected) {
      if (std::error_code no_such_path; fs::is_directory(argument, no_such_path)) {
        bind_folder(argument);
      } else if (!bind_named_file(argument)) {
        bind_members(argument);
      }
    }
    for (const auto& [path, data] : nameless_) {
      const auto open = std::ranges::find_if(outputs_, is_open);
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
    if (!is_open(outputs_[index])) invalid_input("--expect: output {:?} is given twice", names_[index]);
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

  // Both a name and a path may hold "=", so the longest name that fits decides.
  bool bind_named_file(const std::string& argument) {
    for (auto equals = argument.rfind('='); equals != std::string::npos && equals > 0;
         equals = argument.rfind('=', equals - 1)) {
      const auto name = std::ranges::find(names_, argument.substr(0, equals));
      if (name == names_.end()) continue;
      bind_file(name - names_.begin(), argument.substr(equals + 1));
      return true;
    }
    return false;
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
    if (const auto name = std::ranges::find(names_, member); name != names_.end())
      return name - names_.begin();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (member == fmt::format("output_{}", i) || member == fmt::format("arr_{}", i)) return i;
    }
    refuse_name(path, member);
  }

  [[noreturn]] void refuse_name(const std::string& source, const std::string& name) const {
    const std::string suggestion = did_you_mean(name, names_);
    invalid_input("{}: no output is named {:?}{}", source, name,
                  suggestion.empty() ? "; --output NAME makes any value one" : suggestion);
  }

  const Options& options_;
  std::vector<ExpectedOutput> outputs_;
  std::vector<std::string> names_;
  std::vector<std::pair<std::string, InputData>> nameless_;
};

}  // namespace

std::vector<ExpectedOutput> open_expected_outputs(const Model& model, const Options& options) {
  if (options.expected.empty()) return {};
  return ExpectedBinder(model, options).bind_all();
}

}  // namespace sardonyx::tools
