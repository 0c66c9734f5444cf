// Reads the little-endian fields of a quantised block in their order, so that a decoder spells out its
// layout:
//
//   const float scale = block.float16();
//   const auto codes = block.array<4, 16>(32);
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/small_float.h"

namespace sardonyx::reference {

/// The `count` bits of `word` from bit `first` up.
constexpr int bit_field(uint32_t word, int first, int count) {
  return static_cast<int>(word >> first & ((1U << count) - 1));
}

inline float float16_from_bits(int bits) {
  static const SmallFloat& format = *SmallFloat::find(ElementType::Float16);
  return static_cast<float>(format.decode(static_cast<uint16_t>(bits)));
}

/// Unsigned numbers of `Bits` bits. Those that share bytes are laid out for vector registers: the first `Run`
/// take the lowest bits of `Run` bytes, the next `Run` the bits above, and so on until these bytes are full.
template <int Bits, int Run = 1>
struct PackedArray {
  using Number = std::conditional_t<Bits == 32, uint32_t, int>;

  const uint8_t* bytes;

  Number operator[](int index) const {
    if constexpr (Bits < 8) {
      constexpr int kPerByte = 8 / Bits;
      const int run = index / Run;
      return bit_field(bytes[run / kPerByte * Run + index % Run], run % kPerByte * Bits, Bits);
    } else {
      Number number = 0;
      for (int i = 0; i < Bits / 8; ++i) number |= Number{bytes[index * (Bits / 8) + i]} << (8 * i);
      return number;
    }
  }
};

class BlockReader {
 public:
  explicit BlockReader(const uint8_t* block) : next_(block) {}

  template <int Bits, int Run = 1>
  PackedArray<Bits, Run> array(int count) {
    return {take(count * Bits / 8)};
  }
  const int8_t* signed_bytes(int count) { return reinterpret_cast<const int8_t*>(take(count)); }

  float float16() { return float16_from_bits(array<16>(1)[0]); }
  float bfloat16() { return std::bit_cast<float>(static_cast<uint32_t>(array<16>(1)[0]) << 16); }
  float float32() { return std::bit_cast<float>(array<32>(1)[0]); }

 private:
  const uint8_t* take(int bytes) {
    next_ += bytes;
    return next_ - bytes;
  }

  const uint8_t* next_;
};

}  // namespace sardonyx::reference
