#include "tools/sardonyx/support/name_matcher.h"

#include <re2/re2.h>
#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

// Also makes one of the ways to write an accent, and a plain space of a no-break one.
std::string fold(const std::string& name) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(name.c_str())), std::free);
  return folded ? std::string(trim(reinterpret_cast<const char*>(folded.get()), " \t\n")) : name;
}

std::string as_identifier(std::string name) {
  static const RE2 kSign(R"([^\pL\pN\pM+])");
  RE2::GlobalReplace(&name, kSign, "_");
  return name.find_first_of("0123456789") == 0 ? '_' + name : name;
}

}  // namespace

NameMatcher::NameMatcher(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string folded = fold(names[i]);
    places_[0][names[i]].push_back(i);
    places_[1][folded].push_back(i);
    places_[2][as_identifier(folded)].push_back(i);
  }
}

std::vector<std::size_t> NameMatcher::find(const std::string& wanted) const {
  if (wanted.empty()) return {};
  for (const auto& places : places_) {
    const auto found = places.find(&places == &places_.front() ? wanted : fold(wanted));
    if (found != places.end()) return found->second;
  }
  return {};
}

}  // namespace sardonyx::tools
