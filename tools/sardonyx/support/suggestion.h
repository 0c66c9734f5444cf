#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sardonyx::tools {

/// For the end of a message: ` (did you mean "image"?)` for "imgae". Empty when no name is close.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names);

}  // namespace sardonyx::tools
