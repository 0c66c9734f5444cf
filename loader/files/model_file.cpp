#include "loader/files/model_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads/parallel.h"

namespace sardonyx::loader {
namespace {

using namespace std::chrono_literals;

[[noreturn]] void fail_to(std::string_view action) {
  fail(ErrorKind::Io, "cannot {} the file: {}", action, std::generic_category().message(errno));
}

std::chrono::nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool operator==(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
ModelFile::ModelFile(const std::filesystem::path& path)
    : path_(std::filesystem::absolute(path.empty() ? "." : path)),
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_to("open");
  if (fstat(descriptor_, &opened_) != 0 || !S_ISREG(opened_.st_mode)) {
    close(descriptor_);
    if (S_ISDIR(opened_.st_mode)) fail(ErrorKind::Io, "this is a directory, not a file");
    fail(ErrorKind::Io, "this is a pipe or a device, not a regular file");
  }
  // Time stamps advance with the kernel's tick, and on some file systems every two seconds.
  const std::chrono::milliseconds tick = opened_.st_ctim.tv_nsec == 0 ? 2100ms : 50ms;
  shows_changes_ = std::chrono::system_clock::now().time_since_epoch() - since_epoch(opened_.st_ctim) > tick;
}

// A host that turns itself into a daemon closes our descriptor, and may then use its number.
ModelFile::~ModelFile() {
  if (struct stat now{}; fstat(descriptor_, &now) == 0 && is_same_file(now, opened_)) close(descriptor_);
}

void ModelFile::read(std::size_t offset, std::span<std::byte> to) const {
  constexpr std::int64_t kBytesPerThread = 128 << 10;
  parallel_for(std::ssize(to), kBytesPerThread, [&](std::int64_t begin, std::int64_t end) {
    while (begin < end) {
      const ssize_t count = pread(descriptor_, &to[begin], end - begin, static_cast<off_t>(offset + begin));
      if (count > 0) begin += count;
      if (count > 0 || (count < 0 && errno == EINTR)) continue;
      if (has_changed()) return;
      if (count == 0) fail(ErrorKind::Io, "the file is shorter than the system says");
      fail_to("read");
    }
  });
  // A write sets the time stamps before it changes any byte.
  if (has_changed()) fail(ErrorKind::Io, "{} has changed since it was opened", path_.string());
}

// A writer can set the time of modification back, but not that of the last change. That one also moves for
// reasons that leave the content alone.
bool ModelFile::has_changed() const {
  struct stat now{}, named{};
  if (fstat(descriptor_, &now) != 0 || !is_same_file(now, opened_)) return true;
  if (now.st_size != opened_.st_size || !(now.st_mtim == opened_.st_mtim)) return true;
  if (now.st_ctim == opened_.st_ctim) return false;
  const bool has_moved = stat(path_.c_str(), &named) != 0 || !is_same_file(named, opened_);
  return !has_moved && now.st_nlink == opened_.st_nlink && now.st_mode == opened_.st_mode &&
         now.st_uid == opened_.st_uid && now.st_gid == opened_.st_gid;
}

Region::Region(const std::filesystem::path& path)
    : file_(std::make_shared<const ModelFile>(path)), size_(file_->size()) {}

Region Region::part(std::size_t offset, std::size_t size) const {
  Region part = *this;
  part.offset_ += offset;
  part.size_ = size;
  return part;
}

void Region::read(std::span<std::byte> to) const {
  if (file_) return file_->read(offset_, to);
  std::ranges::copy(memory_.subspan(offset_, to.size()), to.begin());
}

std::string Region::text(std::size_t most) const {
  require_usable(std::min(most, size_));
  std::string text(std::min(most, size_), '\0');
  read(std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace sardonyx::loader
