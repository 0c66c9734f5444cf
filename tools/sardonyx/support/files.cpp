#include "tools/sardonyx/support/files.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <list>
#include <utility>

#include "core/error.h"
#include "core/memory.h"
#include "tools/sardonyx/support/error_context.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBlockSize = 1 << 16;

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

// Where a part cannot be passed on, the draft stays the more private of the two.
void copy_permissions(const fs::path& from, const struct stat& old, int draft) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  const bool keeps_group = fchown(draft, old.st_uid, old.st_gid) == 0 || fchown(draft, -1, old.st_gid) == 0;
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), kAccessList, list.data(), list.size());
  // The folder may have given the draft a list that the old file lacks.
  fremovexattr(draft, kAccessList);
  const bool keeps_list = size <= 0 || fsetxattr(draft, kAccessList, list.data(), size, 0) == 0;
  fchmod(draft, old.st_mode & (S_IRWXU | (keeps_group && keeps_list ? S_IRWXG : 0) | S_IRWXO));
}

}  // namespace

InputFile::InputFile(const fs::path& path) : stream_(path, std::ios::binary) {
  if (!stream_) fail(ErrorKind::Io, "cannot open the file: {}", std::strerror(errno));
  std::error_code is_pipe;
  if (const std::uintmax_t size = file_size(path, is_pipe); !is_pipe) size_ = size;
  fill_block();
}

InputFile InputFile::of_bytes(std::string bytes) {
  InputFile file;
  file.size_ = bytes.size();
  file.block_ = std::move(bytes);
  return file;
}

void InputFile::fill_block() {
  block_.resize(kBlockSize);
  block_.resize(stream_.read(block_.data(), kBlockSize).gcount());
  if (stream_.bad()) fail(ErrorKind::Io, "cannot read the file: {}", std::strerror(errno));
}

std::string_view InputFile::read_block() {
  if (offset_ > 0) fill_block();
  offset_ += block_.size();
  return block_;
}

std::string InputFile::read_all() {
  // What the file holds will be copied, and so is a pipe's content each time that it outgrows its string.
  const int copies = size_ ? 2 : 4;
  require_memory_for_content(size_.value_or(0), copies);
  std::string bytes;
  bytes.reserve(size_.value_or(0));
  for (std::string_view block = read_block(); !block.empty(); block = read_block()) {
    require_memory_for_content(offset_, copies);
    bytes += block;
  }
  return bytes;
}

std::optional<double> InputFile::share_read() const {
  if (!size_ || *size_ == 0) return std::nullopt;
  return std::min(static_cast<double>(offset_) / static_cast<double>(*size_), 1.0);
}

void require_memory_for_content(std::uintmax_t size, int copies) {
  if (size > usable_memory() / copies)
    fail(ErrorKind::LimitExceeded, "the file is too large for this machine's memory");
}

std::string read_file(const fs::path& path) {
  return with_errors_in(path.string(), [&] { return InputFile(path).read_all(); });
}

OutputFile::OutputFile(const fs::path& target)
    : target_(target),
      replaced_(file_to_replace(target)),
      draft_(replaced_ ? fs::path(fmt::format("{}.{}.partial", replaced_->string(), getpid())) : target) {
  struct stat old{};
  const bool exists = replaced_ && stat(replaced_->c_str(), &old) == 0;
  // One that a killed process left would keep its own permissions.
  if (replaced_) unlink(draft_.c_str());
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CLOEXEC | (replaced_ ? O_CREAT | O_EXCL : O_TRUNC),
                     exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (descriptor_ < 0) fail_to_write();
  if (exists) copy_permissions(*replaced_, old, descriptor_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (replaced_) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) fail_to_write();
    bytes.remove_prefix(written);
  }
}

void OutputFile::close() {
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) fail_to_write();
}

void OutputFile::commit() {
  close();
  if (replaced_ && std::rename(draft_.c_str(), replaced_->c_str()) != 0) fail_to_write();
}

void OutputFile::fail_to_write() const {
  const char* cause = std::strerror(errno);
  fail(ErrorKind::Io, "{}: cannot write the file: {}", target_.string(), cause);
}

void write_files(const std::vector<FileContent>& files) {
  std::list<OutputFile> drafts;
  for (const auto& [path, bytes] : files) {
    drafts.emplace_back(path).write(bytes);
    drafts.back().close();
  }
  for (OutputFile& draft : drafts) draft.commit();
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (error) fail(ErrorKind::Io, "{}: cannot create the folder: {}", folder.string(), error.message());
}

}  // namespace sardonyx::tools
