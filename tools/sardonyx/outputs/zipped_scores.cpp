#include "tools/sardonyx/outputs/zipped_scores.h"

#include <algorithm>

#include "core/elements.h"
#include "core/memory.h"

namespace sardonyx::tools {
namespace {

bool are_equal(const Tensor& first, const Tensor& second) {
  if (first.type() != second.type() || first.size() != second.size()) return false;
  if (first.bytes().data() == second.bytes().data()) return true;
  return first.type() == ElementType::String
             ? std::ranges::equal(first.data<std::string>(), second.data<std::string>())
             : std::ranges::equal(first.bytes(), second.bytes());
}

}  // namespace

std::optional<ZippedScores> unzip(const Value& value) {
  if (!value.is_sequence()) return std::nullopt;
  const std::vector<Value>& items = value.sequence().items;
  if (items.empty() || !items.front().is_map()) return std::nullopt;
  const Map& first = items.front().map();
  const int64_t classes = first.keys.size();
  Tensor scores = uninitialized_tensor(first.values.type(), {std::ssize(items), classes});
  for (int64_t row = 0; row < std::ssize(items); ++row) {
    const Map& map = items[row].map();
    if (!are_equal(map.keys, first.keys)) return std::nullopt;
    copy_elements(map.values, 0, scores, row * classes, classes);
  }
  return ZippedScores{scores, first.keys};
}

}  // namespace sardonyx::tools
