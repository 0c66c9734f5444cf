#include "tools/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/error.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, const fs::path& path) {
  const char* cause = std::strerror(errno);
  fail(ErrorKind::Io, "{}: cannot {} the file: {}", path.string(), action, cause);
}

// A file that is removed unless it is committed.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      // A device, a pipe or a link is written through, not replaced. A folder so fails before any renaming.
      : target_(target),
        in_place_(is_symlink(target) || is_other(target) || is_directory(target)),
        path_(in_place_ ? target : fs::path(fmt::format("{}.{}.partial", target.string(), getpid()))) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!in_place_) unlink(path_.c_str());
  }

  void write(const std::string& bytes) const {
    std::ofstream file(path_, std::ios::binary);
    file.write(bytes.data(), std::ssize(bytes));
    file.close();
    if (!file) fail_to("write", target_);
  }

  void commit() const {
    if (!in_place_ && std::rename(path_.c_str(), target_.c_str()) != 0) fail_to("write", target_);
  }

 private:
  fs::path target_;
  bool in_place_;
  fs::path path_;
};

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_to("open", path);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) bytes.append(block.data(), file.gcount());
  if (file.bad()) fail_to("read", path);
  return bytes;
}

void write_files(const std::vector<FileContent>& files) {
  std::vector<std::unique_ptr<Draft>> drafts;
  for (const auto& [path, bytes] : files) drafts.emplace_back(std::make_unique<Draft>(path))->write(bytes);
  for (const auto& draft : drafts) draft->commit();
}

}  // namespace sardonyx::tools
