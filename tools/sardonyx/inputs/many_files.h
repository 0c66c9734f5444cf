// A folder in place of a file, or several files for one input, mean one run for each file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/support/options.h"

namespace sardonyx::tools {

struct ListedFile {
  std::filesystem::path path;
  /// From the innermost folder that holds all that the user named.
  std::filesystem::path relative_path;
  /// "NAME=" or nothing.
  std::string prefix;
};

struct ManyFiles {
  /// In the order of the arguments, and within a folder in that of the paths. Without hidden files and pipes.
  std::vector<ListedFile> files;
  /// The arguments that every run has, and the file's place among them.
  std::vector<std::string> shared;
  std::size_t place = 0;

  std::vector<std::string> arguments_for(const ListedFile& file) const;
};

/// Empty if the arguments are those of one run.
std::optional<ManyFiles> find_many_files(const Model& model, const Options& options);

}  // namespace sardonyx::tools
