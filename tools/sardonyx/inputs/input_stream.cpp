#include "tools/sardonyx/inputs/input_stream.h"

#include <algorithm>

#include "core/error.h"
#include "tools/sardonyx/inputs/inputs.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

// Shorter names first, so that "set_2" comes before "set_10".
std::vector<fs::path> folders_in(const fs::path& parent) {
  std::error_code error;
  const fs::directory_iterator entries(parent, error);
  if (error) fail(ErrorKind::Io, "{}: cannot list the folder: {}", parent.string(), error.message());
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  std::ranges::sort(folders, {}, [](const fs::path& path) { return std::pair(path.native().size(), path); });
  return folders;
}

std::optional<fs::path> input_file(const fs::path& folder, std::size_t index) {
  for (const char* extension : {"npy", "pb"}) {
    if (fs::path file = folder / fmt::format("input_{}.{}", index, extension); exists(file)) return file;
  }
  return std::nullopt;
}

std::vector<NamedValue> read_set(const Model& model, const fs::path& folder) {
  Options options;
  for (const ValueInfo& input : model.inputs()) {
    const std::size_t index = options.inputs.size();
    const std::optional<fs::path> file = input_file(folder, index);
    if (!file)
      invalid_input("{} has no input_{}.npy or .pb for input {:?}", folder.string(), index, input.name);
    options.inputs.push_back(input.name + '=' + file->string());
  }
  if (const std::optional<fs::path> spare = input_file(folder, options.inputs.size()))
    invalid_input("no input is left for {}", spare->string());
  return gather_inputs(model, options, MissingInputs::Refuse);
}

}  // namespace

std::vector<std::vector<NamedValue>> read_input_stream(const Model& model, const fs::path& folder) {
  std::vector<std::vector<NamedValue>> sets;
  for (const fs::path& set : folders_in(folder)) sets.push_back(read_set(model, set));
  if (sets.size() < 2) {
    invalid_input("--stream needs at least two folders of inputs, but {} has {}", folder.string(),
                  sets.size());
  }
  return sets;
}

}  // namespace sardonyx::tools
