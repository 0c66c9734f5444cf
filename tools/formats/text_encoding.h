#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sardonyx::tools {

/// A text file's content, with UTF-16 made into UTF-8, no byte-order mark, and "\n" after each line. Other
/// encodings pass through, since their digits are ASCII's. Empty when the bytes are not text.
std::optional<std::string> decode_text(std::string_view bytes);

}  // namespace sardonyx::tools
