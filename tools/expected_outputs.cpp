#include "tools/expected_outputs.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "tools/console.h"
#include "tools/input_file.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

struct ExpectedFile {
  ValueInfo output;
  fs::path path;
};

void assign_file(ExpectedFile& file, const fs::path& path) {
  if (!file.path.empty()) invalid_input("--expect gives output {:?} twice", file.output.name);
  file.path = path;
}

void assign_folder(const fs::path& folder, std::vector<ExpectedFile>& files) {
  bool found = false;
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const char* extension : {"npy", "pb"}) {
      const fs::path path = folder / fmt::format("output_{}.{}", i, extension);
      if (!exists(path)) continue;
      assign_file(files[i], path);
      found = true;
    }
  }
  if (!found) invalid_input("{}: the folder has no output_0.npy or output_0.pb", folder.string());
}

bool assign_by_name(const std::string& argument, std::vector<ExpectedFile>& files) {
  // Both a name and a path may hold "=".
  for (auto equals = argument.rfind('='); equals != std::string::npos && equals > 0;
       equals = argument.rfind('=', equals - 1)) {
    const auto is_named = [&](const ExpectedFile& file) {
      return file.output.name == argument.substr(0, equals);
    };
    const auto file = std::ranges::find_if(files, is_named);
    if (file == files.end()) continue;
    assign_file(*file, argument.substr(equals + 1));
    return true;
  }
  return false;
}

void assign_in_order(const std::string& argument, std::vector<ExpectedFile>& files) {
  if (const std::size_t equals = argument.find('='); equals != std::string::npos && !fs::exists(argument)) {
    invalid_input("no output is named {:?}; --output NAME makes any value one", argument.substr(0, equals));
  }
  const auto open = std::ranges::find(files, fs::path(), &ExpectedFile::path);
  if (open == files.end()) invalid_input("no output is left for {}", argument);
  open->path = argument;
}

}  // namespace

std::vector<NamedValue> read_expected_outputs(const Model& model, const std::vector<std::string>& arguments) {
  if (arguments.empty()) return {};
  std::vector<ExpectedFile> files;
  for (const ValueInfo& output : model.outputs()) files.push_back({output});
  std::vector<std::string> nameless;
  for (const std::string& argument : arguments) {
    if (fs::is_directory(argument)) {
      assign_folder(argument, files);
    } else if (!assign_by_name(argument, files)) {
      nameless.push_back(argument);
    }
  }
  for (const std::string& argument : nameless) assign_in_order(argument, files);

  std::vector<NamedValue> values;
  for (const auto& [output, path] : files) {
    if (path.empty()) {
      print_diagnostic("note", fmt::format("output {:?} has no expected value", output.name));
    } else {
      // A declared shape may be stale, and a wrong one is a difference rather than an error.
      values.push_back({output.name, read_input_file(path, {output.name, output.type})});
    }
  }
  if (values.empty()) invalid_input("--expect names no file");
  return values;
}

}  // namespace sardonyx::tools
