#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sardonyx/value_info.h"

namespace sardonyx::tools {

struct NamedArgument {
  std::size_t index;
  std::string source;
};

/// The names of a model's inputs or outputs, for finding the one that an argument or a member is for.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<ValueInfo>& values);

  const std::vector<std::string>& names() const { return names_; }
  /// Of the first that has the name.
  std::optional<std::size_t> find(const std::string& name) const;
  /// Splits "NAME=SOURCE". Both a name and a path may hold "=", so the longest name that fits decides.
  std::optional<NamedArgument> split(const std::string& argument) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> indices_;
};

}  // namespace sardonyx::tools
