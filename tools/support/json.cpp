#include "tools/support/json.h"

#include <fmt/format.h>

#include <cmath>

#include "tools/support/text.h"

namespace sardonyx::tools {
namespace {

// In ASCII, so that no name can drive a terminal.
std::string escape(char32_t character) {
  const auto code = static_cast<std::uint32_t>(character);
  if (code == '"' || code == '\\') return {'\\', static_cast<char>(code)};
  if (code >= ' ' && code <= '~') return {static_cast<char>(code)};
  if (code < 0x10000) return fmt::format("\\u{:04x}", code);
  return escape(0xD800 + ((code - 0x10000) >> 10)) + escape(0xDC00 + (code & 0x3FF));
}

}  // namespace

Json::Json(double number) {
  text_ = std::isfinite(number) ? fmt::format("{}", number)
                                : fmt::format("\"{}\"", std::isnan(number) ? std::abs(number) : number);
}

Json::Json(std::string_view string) : text_("\"") {
  for (const char32_t character : decode_utf8(string)) text_ += escape(character);
  text_ += '"';
}

Json::Json(char open, std::string_view content, char close)
    : text_(fmt::format("{}{}{}", open, content, close)) {}

Json Json::object(const Members& members) {
  std::string content;
  for (const auto& [key, value] : members) {
    content.append(content.empty() ? "" : ", ").append(Json(key).text_).append(": ").append(value.text_);
  }
  return {'{', content, '}'};
}

Json Json::array(const std::vector<Json>& items) {
  std::string content;
  for (const Json& item : items) content.append(content.empty() ? "" : ", ").append(item.text_);
  return {'[', content, ']'};
}

}  // namespace sardonyx::tools
