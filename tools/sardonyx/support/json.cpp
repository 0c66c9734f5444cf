#include "tools/sardonyx/support/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace sardonyx::tools {

Json::Json(double number) {
  text_ = std::isfinite(number) ? fmt::format("{}", number)
                                : fmt::format("\"{}\"", std::isnan(number) ? std::abs(number) : number);
}

// In ASCII, so that no name can drive a terminal. What is not UTF-8 becomes U+FFFD.
Json::Json(std::string_view string)
    : text_(nlohmann::json(string).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true,
                                        nlohmann::json::error_handler_t::replace)) {}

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
