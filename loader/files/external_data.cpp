#include "loader/files/external_data.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "core/error.h"

namespace sardonyx::loader {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostOpenFiles = 16;

fs::path follow_links(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  if (error) fail(ErrorKind::Io, "cannot open {}: {}", path.string(), error.message());
  return resolved;
}

bool is_under(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

/// Whether `blob` is `<cache>/<repository>/blobs/<name>` in a Hugging Face cache, and a link into the store
/// that all of that cache's repositories share.
bool is_shared_blob(const fs::path& blob) {
  const fs::path store = blob.parent_path().parent_path().parent_path() / "blobs";
  std::error_code error;
  return blob.parent_path().filename() == "blobs" && fs::exists(store / ".huggingface-shared-blobs", error) &&
         is_under(follow_links(blob), store);
}

/// Where the links lead, except that a shared blob counts as being in its repository.
fs::path home_of(fs::path file) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int link = 0; link < kMostLinks && fs::is_symlink(file, error); ++link) {
    file = follow_links(fs::absolute(file).parent_path()) / file.filename();
    if (is_shared_blob(file)) return file;
    file = file.parent_path() / fs::read_symlink(file, error);
  }
  return follow_links(file);
}

}  // namespace

ExternalData::ExternalData(fs::path model, const std::map<std::string, std::span<const std::byte>>& given,
                           fs::path folder)
    : model_(std::move(model)), folder_(std::move(folder)) {
  if (folder_.empty() && !model_.empty()) folder_ = model_.has_parent_path() ? model_.parent_path() : ".";
  for (const auto& [location, bytes] : given) files_[location] = Region(bytes);
}

const Region& ExternalData::whole(const std::string& location) {
  // Some models have a file for each tensor, and more of them than a process may have open.
  if (passing_ && !files_.contains(location)) files_.erase(*std::exchange(passing_, std::nullopt));
  if (!files_.contains(location)) {
    files_.emplace(location, Region(resolve(location)));
    if (files_.size() > kMostOpenFiles) passing_ = location;
  }
  return files_.at(location);
}

Region ExternalData::read(const std::string& location, std::size_t offset, std::optional<std::size_t> size) {
  try {
    const Region& file = whole(location);
    if (offset > file.size() || size > file.size() - offset) {
      invalid_model("the file has {} bytes, too few for {} at offset {}", file.size(), size.value_or(0),
                    offset);
    }
    return file.part(offset, size.value_or(file.size() - offset));
  } catch (const Error& error) {
    rethrow_in(fmt::format("external data \"{}\"", location), error);
  }
}

fs::path ExternalData::resolve(const std::string& location) const {
  if (folder_.empty()) {
    unsupported(
        "load the model from its path, or give this file in `LoadOptions::external_data` or its folder in "
        "`external_data_folder`");
  }
  if (location.empty() || location.find('\0') != std::string::npos) invalid_model("that is not a file name");
  const fs::path relative(location);
  if (relative.has_root_path()) invalid_model("the location must be relative to the model's folder");
  if (*relative.lexically_normal().begin() == "..") invalid_model("the location leaves the model's folder");

  fs::path file = follow_links(folder_ / relative);
  // In the Hugging Face cache the model and its weights are both links into the repository's blobs.
  if (!is_under(file, follow_links(folder_)) &&
      (model_.empty() || !is_under(home_of(folder_ / relative), home_of(model_).parent_path()))) {
    invalid_model("a link leads out of the model's folder, to {}", file.string());
  }
  return file;
}

}  // namespace sardonyx::loader
