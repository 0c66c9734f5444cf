#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sardonyx::tools {

/// For the start of a file in a well-known format that is not read: what it is, and what to do about it.
std::optional<std::string> describe_foreign_format(std::string_view head);

}  // namespace sardonyx::tools
