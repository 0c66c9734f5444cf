#include "core/printable.h"

#include <fmt/format.h>

#include <algorithm>

namespace sardonyx {
namespace {

// fmt knows which code points are safe to show, but also escapes quotes and backslashes, which are.
std::string escape_all_but(std::string_view kept, std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(kept), text.size());
    const std::string quoted = fmt::format("{:?}", text.substr(0, end));
    result.append(quoted, 1, quoted.size() - 2).append(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escape_all_but("\"\\", text); }

std::string printable_lines(std::string_view text) { return escape_all_but("\"\\\n", text); }

}  // namespace sardonyx
