#pragma once

#include <array>
#include <cstdint>
#include <numeric>

namespace sardonyx::reference {

/// The sum of `term(i)` for each i below `count`. It vectorises, in an order that is the same on every CPU.
template <class Term>
auto interleaved_sum(std::int64_t count, const Term& term) {
  using Sum = decltype(term(0));
  constexpr int kSums = 8;
  std::array<Sum, kSums> sums{};
  const std::int64_t whole = count - count % kSums;
  for (std::int64_t first = 0; first < whole; first += kSums) {
    for (int i = 0; i < kSums; ++i) sums[i] += term(first + i);
  }
  for (std::int64_t i = whole; i < count; ++i) sums[0] += term(i);
  return std::accumulate(sums.begin(), sums.end(), Sum{0});
}

}  // namespace sardonyx::reference
