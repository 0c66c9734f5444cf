#include "tools/sardonyx/support/scores.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/type_set.h"
#include "tools/sardonyx/support/numbers.h"

namespace sardonyx::tools {

int64_t count_classes(const Tensor& tensor) {
  Shape shape = tensor.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (!kFloats.contains(tensor.type()) || shape.empty() || shape.size() > 2 || shape.back() < 2) return 0;
  return shape.back();
}

int64_t count_rows(const Tensor& scores) { return scores.shape().size() == 1 ? 1 : scores.shape().front(); }

std::vector<ClassScore> best_classes(const Tensor& scores, int64_t row, int64_t count) {
  const auto place = [](const ClassScore& entry) {
    return std::tuple(std::isnan(entry.score), std::isnan(entry.score) ? 0 : -entry.score, entry.index);
  };
  const int64_t classes = count_classes(scores);
  const int64_t start = row * classes;
  // A heap, with the worst of the best on top.
  std::vector<ClassScore> best;
  for_each_number<double>(scores, start, start + classes, [&](int64_t offset, double score) {
    const ClassScore entry{offset - start, score};
    if (std::ssize(best) == count) {
      if (place(best.front()) < place(entry)) return;
      std::ranges::pop_heap(best, {}, place);
      best.pop_back();
    }
    best.push_back(entry);
    std::ranges::push_heap(best, {}, place);
  });
  std::ranges::sort_heap(best, {}, place);
  return best;
}

}  // namespace sardonyx::tools
