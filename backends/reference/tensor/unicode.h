// UTF-8 text. These throw for bytes that are not valid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace sardonyx::reference {

/// Each character changes on its own, into one character. With `turkic`, i pairs with İ, and ı with I.
std::string to_lower(std::string_view text, bool turkic);
std::string to_upper(std::string_view text, bool turkic);

/// The length in bytes of the character that `text`, which is not empty, starts with.
std::size_t character_length(std::string_view text);
std::size_t count_characters(std::string_view text);

/// The length in bytes of the white space that `text` starts with.
std::size_t space_length(std::string_view text);
/// The length in bytes of what comes before the first white space.
std::size_t word_length(std::string_view text);

}  // namespace sardonyx::reference
