#include "tools/inputs/input_folder.h"

#include <algorithm>

#include "core/error.h"
#include "tools/inputs/inputs.h"
#include "tools/inputs/name_index.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    // A broken link is kept, so that it is reported in its turn.
    std::error_code broken_link;
    if (entry.exists(broken_link) && !entry.is_regular_file(broken_link)) continue;
    if (entry.path().filename().string().starts_with('.')) continue;
    files.push_back(entry.path());
  }
  if (error) fail(ErrorKind::Io, "{}: cannot list the folder: {}", folder.string(), error.message());
  if (files.empty()) invalid_input("{}: the folder has no files", folder.string());
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<FolderRun> runs_in_folder(const Model& model, const std::vector<std::string>& arguments) {
  const NameIndex index(all_inputs(model));
  std::vector<FolderRun> runs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<NamedArgument> named = index.split(arguments[i]);
    const std::string& source = named ? named->source : arguments[i];
    if (std::error_code no_such_path; !fs::is_directory(source, no_such_path)) continue;
    if (!runs.empty())
      invalid_input(
          "only one input can be a folder; to vary several, save each run's inputs as one .npz file");
    for (const fs::path& file : list_files(source)) {
      runs.push_back({file, arguments});
      runs.back().arguments[i] = (named ? index.names()[named->index] + '=' : "") + file.string();
    }
  }
  return runs;
}

}  // namespace sardonyx::tools
