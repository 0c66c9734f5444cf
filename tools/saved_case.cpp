#include "tools/saved_case.h"

#include <unistd.h>

#include "core/error.h"
#include "loader/model_writer.h"
#include "loader/value_proto.h"
#include "tools/files.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDataSet = "test_data_set_0";
// Only for the huge values of masks, which the absolute tolerance leaves out.
constexpr double kRelativeTolerance = 1e-6;

std::vector<FileContent> files_of(const FaultyStep& fault, const fs::path& folder) {
  std::vector<FileContent> files;
  Graph graph = graph_of(fault.cut.model);
  const auto add_values = [&](std::string_view stem, const std::vector<NamedValue>& values,
                              const std::vector<ValueId>& ids) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      ValueInfo& declared = graph.values[ids[i]].declared;
      declared = info_of(declared.name, values[i].value, declared.type);
      files.push_back({folder / kDataSet / fmt::format("{}_{}.pb", stem, i),
                       serialize_value_proto(values[i], declared.type)});
    }
  };
  add_values("input", fault.cut.inputs, graph.inputs);
  add_values("output", fault.expected, graph.outputs);
  files.push_back({folder / "model.onnx", serialize_model(graph)});
  const Deviation& deviation = fault.result.deviation;
  const Json tolerances =
      Json::object({{"rtol", kRelativeTolerance}, {"atol", deviation.tolerance * deviation.largest}});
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

void save_case(const FaultyStep& fault, const fs::path& folder) {
  fs::path target = absolute(folder).lexically_normal();
  if (!target.has_filename()) target = target.parent_path();
  const fs::path draft = fmt::format("{}.{}.partial", target.string(), getpid());
  const std::vector<FileContent> files = files_of(fault, draft);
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
