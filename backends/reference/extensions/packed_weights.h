#pragma once

#include <cstddef>
#include <cstdint>

namespace sardonyx::reference {

/// One of a row of numbers of at most 8 bits each, which are packed from the lowest bit up.
inline int packed_value(const std::byte* row, std::int64_t index, int bits) {
  const std::byte* first = row + index * bits / 8;
  const auto shift = static_cast<int>(index * bits % 8);
  const int next = shift + bits > 8 ? std::to_integer<int>(first[1]) : 0;
  return (std::to_integer<int>(first[0]) | next << 8) >> shift & ((1 << bits) - 1);
}

}  // namespace sardonyx::reference
