#include "tools/sardonyx/formats/json_document.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "conformance/suite/json_depth.h"
#include "core/error.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

using nlohmann::json;

// Python writes NaN, Infinity and -Infinity bare, which JSON does not allow.
std::string quote_non_finite(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text.starts_with('\\') ? 2 : 1;
    if (text.starts_with('"')) in_string = !in_string;
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    quoted.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return quoted;
}

}  // namespace

json parse_json(std::string_view text) {
  conformance::require_shallow_json(text);
  // Of each object that is open.
  std::vector<std::set<std::string>> names;
  const auto check = [&](int, json::parse_event_t event, const json& parsed) {
    if (event == json::parse_event_t::object_start) names.emplace_back();
    if (event == json::parse_event_t::object_end) names.pop_back();
    if (event == json::parse_event_t::key && !names.back().insert(parsed.get<std::string>()).second)
      invalid_input("the name {} appears twice", parsed.dump());
    return true;
  };
  try {
    return json::parse(quote_non_finite(text), check);
  } catch (const json::exception& error) {
    // Without the library's code for the error, as in "[json.exception.parse_error.101] ".
    const std::string_view message = error.what();
    invalid_input("this is not valid JSON: {:.{}}", message.substr(message.find(' ') + 1), 3 * kLineWidth);
  }
}

}  // namespace sardonyx::tools
