#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace sardonyx::loader {

using Bytes = std::span<const std::byte>;

/// A regular file, mapped read-only. The system reads a page when it is first touched.
class MappedFile {
 public:
  /// The message of a failure gives the cause but not the path.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }
  /// Gives back the pages that lie wholly inside `part`. Touching them again reads them again.
  void release(Bytes part) const;

 private:
  Bytes bytes_;
};

/// Some bytes, and the mapping that they lie in. That is null for memory that the caller owns.
struct Region {
  Bytes bytes;
  std::shared_ptr<const MappedFile> file;
};

Region map_file(const std::filesystem::path& path);

}  // namespace sardonyx::loader
