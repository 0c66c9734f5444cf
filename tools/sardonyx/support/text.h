// Small jobs on text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/printable.h"

namespace sardonyx::tools {

/// The columns that output is made to fit.
inline constexpr std::size_t kLineWidth = 80;

/// Joins words with spaces into lines of `kLineWidth`. The first line starts with `lead`, and the others are
/// indented as far. A word is never split.
std::string wrap(std::string_view lead, const std::vector<std::string>& words);
std::vector<std::string> words_of(std::string_view text);

/// "1 node" or "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

std::string_view trim(std::string_view text, std::string_view characters = " ");
/// "1, 2," is "1" and "2".
std::vector<std::string_view> split_list(std::string_view text);
/// A whole number that is not negative, with nothing around it.
std::optional<std::int64_t> parse_size(std::string_view text);
/// "-1.5e3", "+7", "nan", "inf", or "true" for 1. Exact for every 64-bit integer, and otherwise a double.
std::optional<long double> parse_number(std::string_view text);
/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

/// For the content of an element or of an attribute.
std::string xml_text(std::string_view text);

bool is_utf8(std::string_view text);
/// Each byte that is not part of valid UTF-8 becomes U+FFFD.
std::u32string decode_utf8(std::string_view text);
/// Throws for a number that is not a code point.
std::string encode_utf8(std::u32string_view text);

}  // namespace sardonyx::tools
