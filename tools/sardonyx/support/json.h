// JSON for reports, which are only ever written. A full library's header would triple each command's build
// time.
//
//   Json::object({{"name", name}, {"shape", Json::array_of(shape)}, {"note", nullptr}}).text()
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sardonyx::tools {

class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json(std::nullptr_t) : text_("null") {}
  Json(bool truth) : text_(truth ? "true" : "false") {}
  Json(std::integral auto number) : text_(std::to_string(number)) {}
  /// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
  Json(double number);
  /// Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view string);
  Json(const std::string& string) : Json(std::string_view(string)) {}
  Json(const char* string) : Json(std::string_view(string)) {}

  static Json object(const Members& members);
  static Json array(const std::vector<Json>& items);
  template <class Range>
  static Json array_of(const Range& items) {
    return array(std::vector<Json>(items.begin(), items.end()));
  }

  /// On one line.
  const std::string& text() const { return text_; }

 private:
  Json(char open, std::string_view content, char close);

  std::string text_;
};

}  // namespace sardonyx::tools
