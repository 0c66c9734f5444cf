#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sardonyx::tools {

/// The orientation tag of a block of EXIF data. Like a viewer, it ignores data that is damaged.
std::optional<std::int64_t> orientation_in_exif(std::string_view exif);

}  // namespace sardonyx::tools
