// Arithmetic on one number of any compute type, as NumPy does it: integers wrap, and NaN propagates.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/type_set.h"

namespace sardonyx::reference::scalar {

/// The type in which a `T` overflows without undefined behaviour.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;

inline constexpr auto add = []<class T>(T a, T b) -> T { return Wrapping<T>(a) + Wrapping<T>(b); };
inline constexpr auto subtract = []<class T>(T a, T b) -> T { return Wrapping<T>(a) - Wrapping<T>(b); };
inline constexpr auto multiply = []<class T>(T a, T b) -> T { return Wrapping<T>(a) * Wrapping<T>(b); };
inline constexpr auto negate = []<class T>(T x) -> T { return -Wrapping<T>(x); };

inline constexpr auto is_negative = []<class T>([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
};

inline constexpr auto is_nan = []<class T>([[maybe_unused]] T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
};

inline constexpr auto magnitude = []<class T>(T x) -> T {
  if constexpr (std::is_floating_point_v<T>) return std::abs(x);
  return is_negative(x) ? negate(x) : x;
};

inline constexpr auto minimum = []<class T>(T a, T b) { return is_nan(b) ? b : std::min(a, b); };
inline constexpr auto maximum = []<class T>(T a, T b) { return is_nan(b) ? b : std::max(a, b); };

/// The greatest value of an element type whose compute type is `T`. For a float that is infinity.
template <class T>
T highest(ElementType type) {
  if constexpr (std::is_floating_point_v<T>) {
    return INFINITY;
  } else {
    const int value_bits = element_bits(type) - (std::is_signed_v<T> ? 1 : 0);
    return type == ElementType::Bool ? 1 : UINT64_MAX >> (64 - value_bits);
  }
}

template <class T>
T lowest(ElementType type) {
  return std::is_unsigned_v<T> || type == ElementType::Bool ? 0 : -highest<T>(type) - 1;
}

}  // namespace sardonyx::reference::scalar
