#pragma once

#include <optional>
#include <string>

#include "sardonyx/value.h"

namespace sardonyx::conformance {

/// The defaults are those of ONNX's own suite.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

/// Says how `actual` first differs from `expected`, or nothing if it does not. Kinds, types, shapes, integers
/// and strings must be equal. Floats may be `absolute + relative * |expected|` apart; NaN equals NaN.
std::optional<std::string> first_difference(const Value& actual, const Value& expected, Tolerance tolerance);

}  // namespace sardonyx::conformance
