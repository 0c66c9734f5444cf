// A model's files are read piece by piece as they are needed. They are never mapped, since a mapping shows
// whatever is written to the file later, and raises SIGBUS where it has been cut short.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace sardonyx::loader {

using Bytes = std::span<const std::byte>;

/// A regular file as it was when it was opened.
class ModelFile {
 public:
  /// The message of a failure gives the cause but not the path.
  explicit ModelFile(const std::filesystem::path& path);
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;
  ~ModelFile();

  std::size_t size() const { return opened_.st_size; }
  /// Throws an `Io` error if the file has changed. Deleting or renaming it is no change.
  void read(std::size_t offset, std::span<std::byte> to) const;
  /// False if it was written so lately that another write might get the same time stamp.
  bool shows_changes() const { return shows_changes_; }

 private:
  bool has_changed() const;

  std::filesystem::path path_;
  int descriptor_;
  struct stat opened_{};
  bool shows_changes_ = false;
};

/// Some bytes of a file, or of memory that the caller owns.
class Region {
 public:
  Region() = default;
  explicit Region(Bytes memory) : memory_(memory), size_(memory.size()) {}
  explicit Region(const std::filesystem::path& path);

  std::size_t size() const { return size_; }
  /// It must lie inside.
  Region part(std::size_t offset, std::size_t size) const;
  /// Fills `to` from the start of the region.
  void read(std::span<std::byte> to) const;
  /// The same, into a string, of at most `most` bytes.
  std::string text(std::size_t most = std::string::npos) const;
  /// Whether it is safe to read after loading has ended.
  bool can_wait() const { return file_ && file_->shows_changes(); }

 private:
  Bytes memory_;
  std::shared_ptr<const ModelFile> file_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

}  // namespace sardonyx::loader
