#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sardonyx::tools {

/// A file or a pipe, read once from its start. Errors do not name it: the caller knows what it is read for.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  /// For bytes that are in memory already.
  static InputFile of_bytes(std::string bytes);

  /// The first 64 KiB, which are enough to tell the format. Valid until something is read.
  std::string_view head() const { return block_; }
  /// The next bytes, and none at the end. Valid until the next call.
  std::string_view read_block();
  std::string read_all();
  /// From 0 to 1. Unknown for a pipe.
  std::optional<double> share_read() const;

 private:
  InputFile() = default;
  void fill_block();

  std::ifstream stream_;
  std::optional<std::uintmax_t> size_;
  std::uintmax_t offset_ = 0;
  std::string block_;
};

/// Throws unless that many bytes of a file, and the copies that are made of them, fit in memory.
void require_memory_for_content(std::uintmax_t size, int copies);

std::string read_file(const std::filesystem::path& path);

/// Is written under a temporary name, and removed unless it is committed. So a full disk leaves no file cut
/// short, and no old one lost. A file that it replaces passes on its permissions.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& target);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Reports the errors that a file system has held back.
  void close();
  void commit();

 private:
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path target_;
  /// Absent for a device or a pipe, which is written through.
  std::optional<std::filesystem::path> replaced_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
};

struct FileContent {
  std::filesystem::path path;
  std::string bytes;
};

/// Commits the files once all are written.
void write_files(const std::vector<FileContent>& files);
void create_folder(const std::filesystem::path& folder);

}  // namespace sardonyx::tools
