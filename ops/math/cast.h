#pragma once

#include <optional>

#include "core/small_float.h"

namespace sardonyx::ops {

/// Cast, CastLike and BitCast.
struct Cast {
  /// Absent for CastLike, which takes the type of its input 1.
  std::optional<ElementType> to;
  /// For floats of eight bits and fewer.
  FloatRounding rounding;
  /// Up to opset 23 an infinity becomes NaN in the two FNUZ formats, even when finite numbers saturate.
  bool fnuz_infinity_is_nan = false;
};

}  // namespace sardonyx::ops
