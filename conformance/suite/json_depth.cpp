#include "conformance/suite/json_depth.h"

#include "core/error.h"
#include "core/shape.h"

namespace sardonyx::conformance {

void require_shallow_json(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++i;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if (letter == '[' || letter == '{') {
      if (depth > kMaxRank) invalid_input("the JSON is nested more than {} deep", kMaxRank);
      ++depth;
    }
  }
}

}  // namespace sardonyx::conformance
