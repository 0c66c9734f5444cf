// How far two results are apart. Rounding errors grow with the terms of a sum, not with the sum, so an
// element near zero may be off as far as any other. Errors are therefore measured as a share of the largest
// value.
#pragma once

#include <optional>
#include <string>

#include "sardonyx/value.h"

namespace sardonyx::tools {

struct Deviation {
  /// The worst error. Infinite where it is no matter of degree: for types, shapes, integers, strings and NaN.
  double share = 0;
  /// The share that is allowed.
  double tolerance = 0;
  /// What it is a share of.
  double largest = 0;
  /// "element [0, 3] is 1.5, expected 1.25".
  std::string description;

  bool is_excessive() const { return share > tolerance; }
};

inline constexpr double kUsualTolerance = 1e-4, kNarrowFloatTolerance = 1e-2;

/// Without a `tolerance`, it is 1e-4, or 1e-2 for floats of 16 bits and fewer.
Deviation measure_deviation(const Value& actual, const Value& expected, std::optional<double> tolerance);

}  // namespace sardonyx::tools
