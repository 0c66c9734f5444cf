#include "tools/sardonyx/debugging/saved_case.h"

#include <unistd.h>

#include "core/error.h"
#include "loader/model_writer.h"
#include "loader/value_proto.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDataSet = "test_data_set_0";

std::vector<FileContent> files_of(const SavedCase& saved, const fs::path& folder) {
  std::vector<FileContent> files;
  const Graph& graph = saved.graph;
  const auto add_values = [&](std::string_view stem, const std::vector<NamedValue>& values,
                              const std::vector<ValueId>& ids) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ValueInfo& declared = graph.values[ids[i]].declared;
      files.push_back({folder / kDataSet / fmt::format("{}_{}.pb", stem, i),
                       serialize_value_proto(values[i], declared.type)});
    }
  };
  add_values("input", saved.inputs, graph.inputs);
  add_values("output", saved.outputs, graph.outputs);
  files.push_back({folder / "model.onnx", serialize_model(graph)});
  const Json tolerances =
      Json::object({{"rtol", saved.tolerance.relative}, {"atol", saved.tolerance.absolute}});
  files.push_back({folder / "data.json", tolerances.text() + '\n'});
  return files;
}

}  // namespace

void require_vacant(const fs::path& folder) {
  if (folder.empty()) invalid_input("the folder for the case has no name");
  std::error_code error;
  if (exists(folder, error) && !(is_directory(folder, error) && fs::is_empty(folder, error))) {
    invalid_input("{}: it exists already, and a case needs a new or empty folder", folder.string());
  }
}

void save_case(const SavedCase& saved, const fs::path& folder) {
  fs::path target = absolute(folder).lexically_normal();
  if (!target.has_filename()) target = target.parent_path();
  const fs::path draft = fmt::format("{}.{}.partial", target.string(), getpid());
  const std::vector<FileContent> files = files_of(saved, draft);
  std::error_code error;
  const auto check = [&] {
    if (error) fail(ErrorKind::Io, "{}: cannot write the case: {}", folder.string(), error.message());
  };
  try {
    create_directories(draft / kDataSet, error);
    check();
    write_files(files);
    fs::rename(draft, target, error);
    check();
  } catch (...) {
    remove_all(draft, error);
    throw;
  }
}

}  // namespace sardonyx::tools
