#include "tools/scores.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/convert.h"
#include "core/type_set.h"

namespace sardonyx::tools {

int64_t count_classes(const Tensor& tensor) {
  Shape shape = tensor.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (!kFloats.contains(tensor.type()) || shape.empty() || shape.size() > 2 || shape.back() < 2) return 0;
  return shape.back();
}

std::vector<std::vector<ClassScore>> best_classes(const Tensor& scores, int64_t count) {
  const auto place = [](const ClassScore& entry) {
    return std::tuple(std::isnan(entry.score), std::isnan(entry.score) ? 0 : -entry.score, entry.index);
  };
  const std::vector<double> values = widen<double>(scores);
  const int64_t classes = count_classes(scores);
  std::vector<std::vector<ClassScore>> rows;
  for (int64_t start = 0; classes > 0 && start < scores.size(); start += classes) {
    std::vector<ClassScore> row(classes);
    for (int64_t i = 0; i < classes; ++i) row[i] = {i, values[start + i]};
    const auto end = row.begin() + std::min(count, classes);
    std::ranges::partial_sort(row, end, {}, place);
    rows.emplace_back(row.begin(), end);
  }
  return rows;
}

}  // namespace sardonyx::tools
