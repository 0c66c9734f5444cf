#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "loader/mapped_file.h"

namespace sardonyx::loader {

/// The files beside a model that hold its weights. A model cannot name a file anywhere else.
class ExternalData {
 public:
  /// `model` is the path as the user gave it, or empty for a model in memory.
  /// `given` are files that are in memory already, by their locations.
  explicit ExternalData(std::filesystem::path model,
                        const std::map<std::string, std::span<const std::byte>>& given = {});

  /// The `size` bytes at `offset` in the file that the model calls `location`. Each file is mapped once.
  Region read(const std::string& location, std::size_t offset, std::size_t size);

 private:
  std::filesystem::path resolve(const std::string& location) const;

  std::filesystem::path model_;
  std::map<std::string, Region> files_;
};

}  // namespace sardonyx::loader
