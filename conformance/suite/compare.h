#pragma once

#include <optional>
#include <span>
#include <string>

#include "sardonyx/value.h"

namespace sardonyx::conformance {

/// The defaults are those of ONNX's own suite.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

/// In words, and absent where there is none.
using Difference = std::optional<std::string>;

/// Says how `actual` first differs from `expected`, or nothing if it does not. Kinds, types, shapes, integers
/// and strings must be equal. Floats may be `absolute + relative * |expected|` apart; NaN equals NaN.
Difference first_difference(const Value& actual, const Value& expected, Tolerance tolerance);

/// For random results: `actual` must have the type and shape of `expected`, and hold only `allowed` values.
Difference first_stranger(const Tensor& actual, const Tensor& expected, std::span<const double> allowed);

}  // namespace sardonyx::conformance
