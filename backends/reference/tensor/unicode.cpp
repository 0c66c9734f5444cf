#include "backends/reference/tensor/unicode.h"

#include <utf8proc.h>

#include <array>

#include "core/error.h"
#include "core/function_ref.h"

namespace sardonyx::reference {
namespace {

using Character = utf8proc_int32_t;

constexpr Character kDottedCapitalI = 0x130, kDotlessSmallI = 0x131, kNextLine = 0x85;

constexpr Character kEndOfAscii = 0x80;

Character take_character(std::string_view& text) {
  Character character = text.empty() ? kEndOfAscii : static_cast<unsigned char>(text.front());
  if (character < kEndOfAscii) {
    text.remove_prefix(1);
    return character;
  }
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  const utf8proc_ssize_t length = utf8proc_iterate(bytes, std::ssize(text), &character);
  if (length < 0) invalid_input("a string is not valid UTF-8");
  text.remove_prefix(length);
  return character;
}

std::string map_characters(std::string_view text, FunctionRef<Character(Character)> map) {
  std::string result;
  while (!text.empty()) {
    const Character mapped = map(take_character(text));
    if (mapped < kEndOfAscii) {
      result.push_back(static_cast<char>(mapped));
      continue;
    }
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(reinterpret_cast<const char*>(bytes.data()), utf8proc_encode_char(mapped, bytes.data()));
  }
  return result;
}

bool is_space(Character character) {
  if (character < kEndOfAscii) return character == ' ' || ('\t' <= character && character <= '\r');
  const utf8proc_category_t category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP || character == kNextLine;
}

std::size_t run_length(std::string_view text, bool of_spaces) {
  std::size_t length = 0;
  for (std::string_view rest = text; !rest.empty() && is_space(take_character(rest)) == of_spaces;) {
    length = text.size() - rest.size();
  }
  return length;
}

}  // namespace

std::string to_lower(std::string_view text, bool turkic) {
  return map_characters(
      text, [&](Character c) { return turkic && c == 'I' ? kDotlessSmallI : utf8proc_tolower(c); });
}

std::string to_upper(std::string_view text, bool turkic) {
  return map_characters(
      text, [&](Character c) { return turkic && c == 'i' ? kDottedCapitalI : utf8proc_toupper(c); });
}

std::size_t character_length(std::string_view text) {
  std::string_view rest = text;
  take_character(rest);
  return text.size() - rest.size();
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) take_character(text);
  return count;
}

std::size_t space_length(std::string_view text) { return run_length(text, /*of_spaces=*/true); }

std::size_t word_length(std::string_view text) { return run_length(text, /*of_spaces=*/false); }

}  // namespace sardonyx::reference
