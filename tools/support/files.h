#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sardonyx::tools {

/// All of a file or a pipe.
std::string read_file(const std::filesystem::path& path);

struct FileContent {
  std::filesystem::path path;
  std::string bytes;
};

/// Writes each file under a temporary name, and renames them once all are written. So a full disk leaves no
/// file cut short, and no old one lost.
void write_files(const std::vector<FileContent>& files);

}  // namespace sardonyx::tools
