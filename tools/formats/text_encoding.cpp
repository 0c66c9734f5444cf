#include "tools/formats/text_encoding.h"

#include <algorithm>

#include "tools/support/text.h"

namespace sardonyx::tools {
namespace {

// The top bits of the two halves of a character beyond U+FFFF.
constexpr char32_t kHighHalf = 0xD800 >> 10;
constexpr char32_t kLowHalf = 0xDC00 >> 10;

std::optional<std::string> from_utf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  std::u32string text;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[second ? i + 1 : i]); };
    const char32_t unit = (byte(!big_endian) << 8) | byte(big_endian);
    if (unit >> 10 == kLowHalf && !text.empty() && text.back() >> 10 == kHighHalf) {
      text.back() = 0x10000 + ((text.back() & 0x3FF) << 10) + (unit & 0x3FF);
    } else {
      text += unit;
    }
  }
  const auto is_half = [](char32_t unit) { return unit >> 10 == kHighHalf || unit >> 10 == kLowHalf; };
  if (std::ranges::any_of(text, is_half)) return std::nullopt;
  return encode_utf8(text);
}

// Without a mark, UTF-16 shows in the zero byte of its first character.
std::optional<std::string> to_utf8(std::string_view bytes) {
  const std::size_t zero = bytes.substr(0, 2).find('\0');
  if (bytes.starts_with("\xFE\xFF") || zero == 0) return from_utf16(bytes, /*big_endian=*/true);
  if (bytes.starts_with("\xFF\xFE") || zero == 1) return from_utf16(bytes, /*big_endian=*/false);
  return std::string(bytes);
}

}  // namespace

std::optional<std::string> decode_text(std::string_view bytes) {
  const std::optional<std::string> utf8 = to_utf8(bytes);
  if (!utf8) return std::nullopt;
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  std::string text;
  char previous = 0;
  for (const char letter : std::string_view(*utf8).substr(utf8->starts_with(kMark) ? kMark.size() : 0)) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ';
    if (is_control && letter != '\t' && letter != '\n' && letter != '\r') return std::nullopt;
    if (letter != '\n' || previous != '\r') text += letter == '\r' ? '\n' : letter;
    previous = letter;
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace sardonyx::tools
