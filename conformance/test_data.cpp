#include "conformance/test_data.h"

#include <algorithm>

#include "core/error.h"
#include "loader/value_proto.h"

namespace sardonyx::conformance {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> sorted_entries(const fs::path& folder, bool (*wanted)(const fs::path&)) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (wanted(entry.path())) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_folder(const fs::path& path) { return is_directory(path); }
bool is_model(const fs::path& path) { return path.extension() == ".onnx"; }
bool is_data_set(const fs::path& path) {
  return path.filename().string().starts_with("test_data_set") && is_directory(path);
}

// Half a case counts, so that it fails instead of going unnoticed.
bool is_case(const fs::path& folder) {
  return exists(folder / "model.onnx") || !sorted_entries(folder, is_data_set).empty();
}

// `above` holds the folders being searched, since a link may lead back to one of them.
void collect_cases(const fs::path& folder, std::vector<fs::path> above, std::vector<Case>& cases) {
  const fs::path real = canonical(folder);
  if (std::ranges::find(above, real) != above.end()) return;
  if (is_case(folder)) {
    cases.push_back({(above.empty() ? real : folder).filename().string(), folder});
    return;
  }
  above.push_back(real);
  for (const fs::path& child : sorted_entries(folder, is_folder)) collect_cases(child, above, cases);
}

std::vector<fs::path> numbered_files(const fs::path& folder, std::string_view stem) {
  std::vector<fs::path> files;
  for (;;) {
    fs::path file = folder / fmt::format("{}_{}.pb", stem, files.size());
    if (!exists(file)) return files;
    files.push_back(std::move(file));
  }
}

// An input or output of the model, and the value that a file has given it.
struct Slot {
  ValueInfo declared;
  std::optional<Value> value;
};

// Where a message keeps its name depends on its kind, so the file is read as each kind that it may be.
bool fill_by_name(const fs::path& file, std::vector<Slot>& slots) {
  std::vector<ValueType> tried;
  for (const Slot& guess : slots) {
    const ValueType& type = guess.declared.type;
    if (guess.value || std::ranges::find(tried, type) != tried.end()) continue;
    tried.push_back(type);
    NamedValue read;
    try {
      read = read_value_proto(file, type);
    } catch (const Error&) {
      continue;
    }
    for (Slot& slot : slots) {
      if (slot.value || slot.declared.name != read.name || slot.declared.type != type) continue;
      slot.value = std::move(read.value);
      return true;
    }
  }
  return false;
}

std::vector<NamedValue> read_values(const fs::path& folder, std::string_view stem,
                                    const std::vector<ValueInfo>& declared) {
  std::vector<Slot> slots;
  slots.reserve(declared.size());
  for (const ValueInfo& info : declared) slots.push_back({info});

  std::vector<fs::path> nameless;
  for (const fs::path& file : numbered_files(folder, stem)) {
    if (!fill_by_name(file, slots)) nameless.push_back(file);
  }
  for (const fs::path& file : nameless) {
    const auto slot = std::ranges::find_if(slots, [](const Slot& candidate) { return !candidate.value; });
    if (slot == slots.end()) invalid_input("{}: the model has no {} left for this file", file.string(), stem);
    slot->value = read_value_proto(file, slot->declared.type).value;
  }

  std::vector<NamedValue> values;
  for (Slot& slot : slots) {
    if (slot.value) values.push_back({slot.declared.name, std::move(*slot.value)});
  }
  return values;
}

}  // namespace

std::vector<Case> find_cases(const fs::path& root) {
  if (!is_directory(root)) fail(ErrorKind::Io, "{}: no such folder", root.string());
  std::vector<Case> cases;
  collect_cases(root, {}, cases);
  return cases;
}

fs::path find_model(const Case& test) {
  const std::vector<fs::path> models = sorted_entries(test.folder, is_model);
  return models.size() == 1 ? models.front() : test.folder / "model.onnx";
}

std::vector<fs::path> find_data_sets(const Case& test) {
  std::vector<fs::path> folders = sorted_entries(test.folder, is_data_set);
  if (folders.empty()) invalid_input("{}: there is no test_data_set folder", test.folder.string());
  return folders;
}

DataSet read_data_set(const fs::path& folder, const Model& model) {
  std::vector<ValueInfo> inputs = model.inputs();
  std::ranges::move(model.optional_inputs(), std::back_inserter(inputs));
  const std::vector<ValueInfo> outputs = model.outputs();
  DataSet data{read_values(folder, "input", inputs), read_values(folder, "output", outputs)};
  if (data.outputs.size() != outputs.size()) {
    invalid_input("{}: there are files for {} of the model's {} outputs", folder.string(),
                  data.outputs.size(), outputs.size());
  }
  return data;
}

}  // namespace sardonyx::conformance
