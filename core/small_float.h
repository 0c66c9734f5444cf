// The floats that C++ has no type for: float16, bfloat16, and those of eight, six and four bits.
//
// One codec serves them all, from a table of formats. It rounds once, straight from the value that it is
// given: in float8e4m3fn, whose numbers near 300 are 32 apart, 304 ties to the even 320. 480 is past the
// largest, 448, so it becomes 448 when saturating and NaN otherwise.
#pragma once

#include <cstdint>
#include <span>

#include "core/convert.h"

namespace sardonyx {

/// How a number becomes a power of two, which is all that float8e8m0 holds. `Nearest` rounds ties up.
enum class RoundMode { Nearest, Up, Down };

struct FloatRounding {
  /// What is out of range becomes the nearest finite number, where it would have been infinite or NaN.
  bool saturate = false;
  /// For float8e8m0 only. The other formats round to nearest even.
  RoundMode mode = RoundMode::Nearest;
};

/// A code is a sign bit, a biased exponent and a mantissa, in its low bits.
struct SmallFloat {
  enum class Specials {
    Ieee,               // the largest exponent holds the infinities and the NaNs
    NanAtTop,           // no infinity, and the largest magnitude is NaN
    NanAtNegativeZero,  // no infinity and no -0
    None,               // every code is a number, so it always saturates, and NaN becomes -0
    PowersOfTwo,        // no sign, zero or infinity, and the largest code is NaN
  };

  ElementType type;
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  /// Null unless `type` is a small float.
  static const SmallFloat* find(ElementType type);

  double decode(std::uint16_t code) const;
  std::uint16_t encode(double value, FloatRounding rounding = {}) const;
};

/// `narrow`, with a say in how small floats are rounded. Other types ignore `rounding`.
template <ComputeType T>
void narrow(std::span<const T> from, Tensor& to, int64_t offset, FloatRounding rounding);

/// `value` as the float type `type` would hold it.
double round_to(ElementType type, double value);

}  // namespace sardonyx
