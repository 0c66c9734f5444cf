// A folder in place of a file means one run for each file in it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sardonyx/model.h"

namespace sardonyx::tools {

struct FolderRun {
  std::filesystem::path file;
  /// The user's arguments, with the file where the folder was.
  std::vector<std::string> arguments;
};

/// In the order of the files' names, without hidden files, pipes and inner folders. Empty if no argument is a
/// folder.
std::vector<FolderRun> runs_in_folder(const Model& model, const std::vector<std::string>& arguments);

}  // namespace sardonyx::tools
