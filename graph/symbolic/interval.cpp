#include "graph/symbolic/interval.h"

#include <algorithm>

namespace sardonyx {
namespace {

__extension__ using Wide = __int128;

int64_t saturate(Wide value) { return static_cast<int64_t>(std::clamp<Wide>(value, kNoLow, kNoHigh)); }

/// As far from 0 as `kNoLow` when there is no bound, so that a change of sign leaves none either.
Wide upper_end(Interval a) { return a.high == kNoHigh ? -Wide{kNoLow} : Wide{a.high}; }

Interval negated(Interval a) { return a * exactly(-1); }

}  // namespace

Interval intersect(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

Interval operator+(Interval a, Interval b) {
  return {a.low == kNoLow || b.low == kNoLow ? kNoLow : saturate(Wide{a.low} + b.low),
          a.high == kNoHigh || b.high == kNoHigh ? kNoHigh : saturate(Wide{a.high} + b.high)};
}

Interval operator-(Interval a, Interval b) { return a + negated(b); }

Interval operator*(Interval a, Interval b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, a.low * upper_end(b), upper_end(a) * b.low, upper_end(a) * upper_end(b)});
  return {saturate(low), saturate(high)};
}

Interval floor_div(Interval a, Interval b) {
  if (b.low < 0 || b.high < 1) return {};
  // No valid run divides by 0.
  const int64_t least = std::max<int64_t>(b.low, 1);
  return {a.low == kNoLow ? kNoLow : divide_down(a.low, a.low < 0 ? least : b.high),
          a.high == kNoHigh ? kNoHigh : divide_down(a.high, a.high < 0 ? b.high : least)};
}

Interval missing_factor(Interval product, Interval other) {
  if (other.high < 0) return missing_factor(negated(product), negated(other));
  if (other.low == 0 && !product.contains(0)) other.low = 1;
  if (other.low < 1 || is_empty(other)) return {};
  const auto [low, high] = product;
  return {low == kNoLow ? kNoLow : divide_up(low, low < 0 ? other.low : other.high),
          high == kNoHigh ? kNoHigh : divide_down(high, high < 0 ? other.high : other.low)};
}

}  // namespace sardonyx
