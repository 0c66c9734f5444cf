#include "conformance/suite/test_data.h"

#include <algorithm>
#include <map>
#include <set>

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

// Links may lead to a folder by many ways, or back to one that is being searched.
void collect_cases(const fs::path& folder, std::set<fs::path>& searched, std::vector<Case>& cases) {
  const fs::path real = canonical(folder);
  if (is_case(folder)) {
    cases.push_back({(searched.empty() ? real : folder).filename().string(), folder});
  } else if (searched.insert(real).second) {
    for (const fs::path& child : sorted_entries(folder, is_folder)) collect_cases(child, searched, cases);
  }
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

// The slots of one type that have no value yet, by name.
struct OpenSlots {
  ValueType type;
  std::multimap<std::string, Slot*> by_name;
};

std::vector<OpenSlots> group_by_type(std::vector<Slot>& slots) {
  std::vector<OpenSlots> groups;
  for (Slot& slot : slots) {
    auto group = std::ranges::find(groups, slot.declared.type, &OpenSlots::type);
    if (group == groups.end()) group = groups.insert(group, OpenSlots{slot.declared.type});
    group->by_name.emplace(slot.declared.name, &slot);
  }
  return groups;
}

// Where a message keeps its name depends on its kind, so the file is read as each kind that it may be.
bool fill_by_name(const fs::path& file, std::vector<OpenSlots>& groups) {
  for (auto& [type, by_name] : groups) {
    if (by_name.empty()) continue;
    NamedValue read;
    try {
      read = read_value_proto(file, type);
    } catch (const Error&) {
      continue;
    }
    const auto slot = by_name.lower_bound(read.name);
    if (slot == by_name.end() || slot->first != read.name) continue;
    slot->second->value = std::move(read.value);
    by_name.erase(slot);
    return true;
  }
  return false;
}

std::vector<NamedValue> read_values(const fs::path& folder, std::string_view stem,
                                    const std::vector<ValueInfo>& declared) {
  std::vector<Slot> slots;
  slots.reserve(declared.size());
  for (const ValueInfo& info : declared) slots.push_back({info});

  std::vector<OpenSlots> groups = group_by_type(slots);
  std::vector<fs::path> nameless;
  for (const fs::path& file : numbered_files(folder, stem)) {
    if (!fill_by_name(file, groups)) nameless.push_back(file);
  }
  auto open = slots.begin();
  for (const fs::path& file : nameless) {
    open = std::find_if(open, slots.end(), [](const Slot& candidate) { return !candidate.value; });
    if (open == slots.end()) invalid_input("{}: the model has no {} left for this file", file.string(), stem);
    open->value = read_value_proto(file, open->declared.type).value;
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
  std::set<fs::path> searched;
  collect_cases(root, searched, cases);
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
