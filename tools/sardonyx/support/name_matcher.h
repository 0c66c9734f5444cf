#pragma once

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sardonyx::tools {

/// Finds a name among those that a person has written, such as a table's header.
class NameMatcher {
 public:
  NameMatcher() = default;
  explicit NameMatcher(const std::vector<std::string>& names);

  /// The places of the names that match best: to the letter, or else in any case and with spaces around them,
  /// or else as skl2onnx spells a column for an input, with "_" for each sign.
  std::vector<std::size_t> find(const std::string& wanted) const;

 private:
  /// From the strictest spelling to the loosest.
  std::array<std::unordered_map<std::string, std::vector<std::size_t>>, 3> places_;
};

}  // namespace sardonyx::tools
