#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "loader/files/model_file.h"

namespace sardonyx::loader {

/// The files beside a model that hold its weights. A model cannot name a file anywhere else.
class ExternalData {
 public:
  /// `model` is the path as the user gave it, or empty for a model in memory.
  /// `given` are files that are in memory already, by their locations. `folder` has the others, if that is
  /// not the model's own.
  explicit ExternalData(std::filesystem::path model,
                        const std::map<std::string, std::span<const std::byte>>& given = {},
                        std::filesystem::path folder = {});

  /// The `size` bytes at `offset`, or all from there on, in the file that the model calls `location`.
  Region read(const std::string& location, std::size_t offset = 0, std::optional<std::size_t> size = {});
  /// Whether regions of that file should be read at once, rather than keep it open.
  bool is_passing(const std::string& location) const { return passing_ == location; }

 private:
  const Region& whole(const std::string& location);
  std::filesystem::path resolve(const std::string& location) const;

  std::filesystem::path model_;
  std::filesystem::path folder_;
  std::map<std::string, Region> files_;
  std::optional<std::string> passing_;
};

}  // namespace sardonyx::loader
