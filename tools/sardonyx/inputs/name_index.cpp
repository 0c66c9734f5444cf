#include "tools/sardonyx/inputs/name_index.h"

namespace sardonyx::tools {

NameIndex::NameIndex(const std::vector<ValueInfo>& values) {
  for (const ValueInfo& value : values) {
    indices_.emplace(value.name, names_.size());
    names_.push_back(value.name);
  }
}

std::optional<std::size_t> NameIndex::find(const std::string& name) const {
  const auto found = indices_.find(name);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<NamedArgument> NameIndex::split(const std::string& argument) const {
  for (auto equals = argument.rfind('='); equals != std::string::npos && equals > 0;
       equals = argument.rfind('=', equals - 1)) {
    if (const auto index = find(argument.substr(0, equals)))
      return NamedArgument{*index, argument.substr(equals + 1)};
  }
  return std::nullopt;
}

}  // namespace sardonyx::tools
