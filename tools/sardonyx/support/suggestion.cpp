#include "tools/sardonyx/support/suggestion.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

// Counting typos takes the product of two lengths, and nobody types more than this.
constexpr std::size_t kLongestTyped = 256;

// The fewest letters to add, drop, change or swap with a neighbour.
std::size_t count_typos(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names) {
  if (typed.size() > kLongestTyped) return {};
  std::string suggestion;
  // One typo in three letters is the most that still looks like the name.
  std::size_t too_many = (typed.size() + 1) / 3 + 1;
  for (const std::string& name : names) {
    if (name.size() >= typed.size() + too_many) continue;
    const std::size_t typos = count_typos(lower_case(typed), lower_case(name));
    if (typos >= too_many) continue;
    too_many = typos;
    suggestion = fmt::format(" (did you mean {:?}?)", name);
  }
  return suggestion;
}

}  // namespace sardonyx::tools
