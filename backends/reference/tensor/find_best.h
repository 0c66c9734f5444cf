// The best few of a long line. Few elements beat those found so far, so whole blocks are passed over after
// one test, which vectorises.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "backends/reference/math/scalar_arithmetic.h"
#include "graph/attribute.h"

namespace sardonyx::reference {

/// Leaves the positions of the `k` best in `best`, the best first. Of equals the earlier is better.
template <bool Largest, class T>
void find_best(std::span<const T> line, int64_t k, bool nan_wins, Ints& best) {
  constexpr int64_t kBlock = 64;
  using scalar::is_nan;
  const auto is_better = [&](int64_t a, int64_t b) {
    if (is_nan(line[a]) != is_nan(line[b])) return is_nan(line[a]) == nan_wins;
    return (Largest ? line[a] > line[b] : line[a] < line[b]) ||
           (a < b && (line[a] == line[b] || is_nan(line[a])));
  };
  // NaN might.
  const auto might_beat = [](T x, T bar) { return !(Largest ? x <= bar : x >= bar); };
  const auto has_contender = [&](const T* block, T bar) {
    int count = 0;
    for (int64_t i = 0; i < kBlock; ++i) count += might_beat(block[i], bar) ? 1 : 0;
    return count != 0;
  };

  best.resize(k);
  std::iota(best.begin(), best.end(), 0);
  // A heap, with the worst of the best on top.
  std::ranges::make_heap(best, is_better);
  for (int64_t first = k; first < std::ssize(line); first += kBlock) {
    const int64_t end = std::min(first + kBlock, std::ssize(line));
    if (end - first == kBlock && !has_contender(&line[first], line[best.front()])) continue;
    for (int64_t i = first; i < end; ++i) {
      if (!might_beat(line[i], line[best.front()]) || !is_better(i, best.front())) continue;
      std::ranges::pop_heap(best, is_better);
      best.back() = i;
      std::ranges::push_heap(best, is_better);
    }
  }
  std::ranges::sort(best, is_better);
}

}  // namespace sardonyx::reference
