// Arithmetic on intervals. A result holds every value that the operation can give, and an end that overflows
// becomes no bound.
#pragma once

#include "graph/symbolic/dim.h"

namespace sardonyx {

inline constexpr int64_t kNoLow = Interval{}.low;
inline constexpr int64_t kNoHigh = Interval{}.high;

/// For a positive `b`.
constexpr int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

constexpr Interval exactly(int64_t value) { return {value, value}; }
constexpr bool is_empty(Interval a) { return a.low > a.high; }
constexpr bool is_within(Interval a, Interval b) { return b.low <= a.low && a.high <= b.high; }

Interval intersect(Interval a, Interval b);
Interval operator+(Interval a, Interval b);
Interval operator-(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval floor_div(Interval a, Interval b);
/// Holds every integer that gives a member of `product` when multiplied by a member of `other`.
Interval missing_factor(Interval product, Interval other);

}  // namespace sardonyx
