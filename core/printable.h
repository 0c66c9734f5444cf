#pragma once

#include <string>
#include <string_view>

namespace sardonyx {

/// With an escape for each control character and each byte that is not UTF-8, so that a name from a file can
/// neither start a line of its own nor steer a terminal. Applying it twice changes nothing more.
std::string printable(std::string_view text);
/// The same, but for line breaks.
std::string printable_lines(std::string_view text);

}  // namespace sardonyx
