#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace sardonyx {

/// The bits of the integer part, for the range of int64 and uint64 together. Beyond that it saturates.
///
/// Converted pipelines cast a column to int32 or int64 and look its categories up. So NaN becomes what x86
/// makes of it, the top bit alone, and an int32 saturates at its own range: neither is to turn into 0.
template <class Integer>
Integer truncated(double value) {
  constexpr bool kIsInt32 = std::is_same_v<Integer, std::int32_t>;
  if (std::abs(value) < (kIsInt32 ? 0x1p31 : 0x1p63))
    return static_cast<Integer>(static_cast<std::int64_t>(value));
  if (std::isnan(value)) return static_cast<Integer>(kIsInt32 ? INT32_MIN : INT64_MIN);
  if (value < 0) return std::numeric_limits<Integer>::min();
  if (std::is_same_v<Integer, std::uint64_t> && value < 0x1p64) return static_cast<Integer>(value);
  return std::numeric_limits<Integer>::max();
}

}  // namespace sardonyx
