#include "tools/support/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <optional>

#include "core/error.h"
#include "core/memory.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, const fs::path& path) {
  const char* cause = std::strerror(errno);
  fail(ErrorKind::Io, "{}: cannot {} the file: {}", path.string(), action, cause);
}

// The file, old or new, at the end of any links. Empty for a device or a pipe, which is written through, and
// for what cannot be written at all, such as a folder, which so fails before any renaming.
std::optional<fs::path> file_to_replace(const fs::path& target) {
  std::error_code error;
  const fs::file_type type = status(target, error).type();
  if (type != fs::file_type::regular && type != fs::file_type::not_found) return std::nullopt;
  fs::path file = target;
  while (is_symlink(symlink_status(file, error))) file = file.parent_path() / read_symlink(file);
  // A link in /dev/fd can lead to a file that has no name.
  if (type == fs::file_type::regular && !equivalent(file, target, error)) return std::nullopt;
  return file;
}

// A file that is removed unless it is committed.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : target_(target),
        replaced_(file_to_replace(target)),
        path_(replaced_ ? fs::path(fmt::format("{}.{}.partial", replaced_->string(), getpid())) : target) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (replaced_) unlink(path_.c_str());
  }

  void write(const std::string& bytes) const {
    std::ofstream file(path_, std::ios::binary);
    file.write(bytes.data(), std::ssize(bytes));
    file.close();
    if (!file) fail_to("write", target_);
  }

  void commit() const {
    if (replaced_ && std::rename(path_.c_str(), replaced_->c_str()) != 0) fail_to("write", target_);
  }

 private:
  fs::path target_;
  std::optional<fs::path> replaced_;
  fs::path path_;
};

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_to("open", path);
  std::error_code is_stream;
  const std::uintmax_t size = file_size(path, is_stream);
  // What the file holds will be copied, and so is a stream's text each time that it outgrows its room.
  const std::size_t limit = usable_memory() / (is_stream ? 4 : 2);
  const auto require_fit = [&](std::uintmax_t count) {
    if (count > limit)
      fail(ErrorKind::LimitExceeded, "{}: the file is too large for this machine's memory", path.string());
  };
  std::string bytes;
  if (!is_stream) {
    require_fit(size);
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    require_fit(bytes.size() + file.gcount());
    bytes.append(block.data(), file.gcount());
  }
  if (file.bad()) fail_to("read", path);
  return bytes;
}

void write_files(const std::vector<FileContent>& files) {
  std::vector<std::unique_ptr<Draft>> drafts;
  for (const auto& [path, bytes] : files) drafts.emplace_back(std::make_unique<Draft>(path))->write(bytes);
  for (const auto& draft : drafts) draft->commit();
}

}  // namespace sardonyx::tools
