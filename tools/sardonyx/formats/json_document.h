#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string_view>

namespace sardonyx::tools {

/// Python's bare NaN, Infinity and -Infinity become strings. A name that an object has twice is refused.
nlohmann::json parse_json(std::string_view text);

}  // namespace sardonyx::tools
