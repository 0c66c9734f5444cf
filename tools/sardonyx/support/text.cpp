#include "tools/sardonyx/support/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "core/printable.h"

namespace sardonyx::tools {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    parts.push_back(trim(text.substr(0, end)));
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
  return parts;
}

template <class Number>
std::optional<Number> parse_all(std::string_view text) {
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string wrap(std::string_view lead, const std::vector<std::string>& words) {
  std::string text(lead);
  std::size_t column = lead.size();
  for (const std::string& word : words) {
    if (column > lead.size() && column + 1 + word.size() > kLineWidth) {
      text.append("\n").append(lead.size(), ' ');
      column = lead.size();
    } else if (column > lead.size()) {
      text += ' ';
      ++column;
    }
    text += word;
    column += word.size();
  }
  return text;
}

std::vector<std::string> words_of(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  return {words.begin(), words.end()};
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view trim(std::string_view text, std::string_view characters) {
  const std::size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::vector<std::string_view> split_list(std::string_view text) { return split(trim(text), ','); }

std::optional<std::int64_t> parse_size(std::string_view text) {
  const std::optional<std::int64_t> size = parse_all<std::int64_t>(text);
  return size >= 0 ? size : std::nullopt;
}

std::optional<long double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const std::optional<double> number = parse_all<double>(text)) {
    const bool may_be_rounded_integer = std::abs(*number) >= 0x1p53 && std::abs(*number) <= 0x1p64;
    if (!may_be_rounded_integer) return *number;
  }
  const std::string word = lower_case(text);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return parse_all<long double>(text);
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char character : printable_lines(text)) {
    const bool is_markup = std::string_view("<>&\"\n").find(character) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{:d};", character) : std::string(1, character);
  }
  return escaped;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), nullptr,
                            0, UTF8PROC_STABLE) >= 0;
}

std::u32string decode_utf8(std::string_view text) {
  std::u32string decoded;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    decoded += length > 0 ? static_cast<char32_t>(code) : U'\uFFFD';
    text.remove_prefix(length > 0 ? length : 1);
  }
  return decoded;
}

std::string encode_utf8(std::u32string_view text) {
  std::string encoded;
  for (const char32_t character : text) {
    const auto code = static_cast<utf8proc_int32_t>(character);
    if (code < 0 || !utf8proc_codepoint_valid(code)) {
      invalid_input("{:#x} is not a Unicode character", static_cast<std::uint32_t>(character));
    }
    std::array<utf8proc_uint8_t, 4> bytes{};
    encoded.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
  }
  return encoded;
}

}  // namespace sardonyx::tools
