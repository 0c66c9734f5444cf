// Add, Sub, Mul, Div, Pow, Mod, PRelu and Clip. Min, Max, Sum and Mean have no attributes.
// Clip's bounds are inputs 1 and 2 in every version, and are float32 where they were attributes.
#pragma once

#include <cstdint>
#include <optional>

namespace sardonyx::ops {

/// Add, Sub, Mul, Div and Pow, and the comparisons and logical operators too.
struct Binary {
  /// Up to opset 6: the axis of the first operand at which the second one's axes begin. Never negative.
  /// Without it they broadcast as in NumPy.
  std::optional<std::int64_t> legacy_axis;
};

struct Mod {
  /// The remainder has the sign of the dividend, as in C. Otherwise that of the divisor, as in Python.
  bool fmod = false;
};

struct PRelu {
  /// Up to opset 6 a vector of slopes has one for each channel.
  bool per_channel = false;

  /// As `Binary::legacy_axis`, for operands of these ranks.
  std::optional<std::int64_t> legacy_axis(int input_rank, int slope_rank) const {
    if (per_channel && slope_rank == 1 && input_rank > 1) return 1;
    return std::nullopt;
  }
};

}  // namespace sardonyx::ops
