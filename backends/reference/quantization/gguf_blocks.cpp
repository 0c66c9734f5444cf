// A decoder reads the fields of its block in their order, and then gives each value. Products are in float32
// and in the specification's order, which decides their last bit.
#include "backends/reference/quantization/gguf_blocks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/reference/quantization/block_reader.h"
#include "backends/reference/quantization/gguf_codebooks.h"
#include "core/convert.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

using Decoder = void (*)(BlockReader block, float* y);

void f32(BlockReader block, float* y) { *y = block.float32(); }
void f16(BlockReader block, float* y) { *y = block.float16(); }
void bf16(BlockReader block, float* y) { *y = block.bfloat16(); }

// Evenly spaced levels, with one scale for the block.

void q1_0(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto is_positive = block.array<1>(128);
  for (int i = 0; i < 128; ++i) y[i] = is_positive[i] ? scale : -scale;
}

void q2_0(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto codes = block.array<2>(64);
  for (int i = 0; i < 64; ++i) y[i] = scale * (codes[i] - 1);
}

void q4_0(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto codes = block.array<4, 16>(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * (codes[i] - 8);
}

void q4_1(BlockReader block, float* y) {
  const float scale = block.float16(), minimum = block.float16();
  const auto codes = block.array<4, 16>(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * codes[i] + minimum;
}

void q5_0(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto high = block.array<1>(32);
  const auto low = block.array<4, 16>(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * (16 * high[i] + low[i] - 16);
}

void q5_1(BlockReader block, float* y) {
  const float scale = block.float16(), minimum = block.float16();
  const auto high = block.array<1>(32);
  const auto low = block.array<4, 16>(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * (16 * high[i] + low[i]) + minimum;
}

void q8_0(BlockReader block, float* y) {
  const float scale = block.float16();
  const int8_t* codes = block.signed_bytes(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * codes[i];
}

void q8_1(BlockReader block, float* y) {
  const float scale = block.float16();
  block.float16();  // The sum of the values, for dot products.
  const int8_t* codes = block.signed_bytes(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * codes[i];
}

void q8_k(BlockReader block, float* y) {
  const float scale = block.float32();
  const int8_t* codes = block.signed_bytes(256);  // Sums for dot products follow.
  for (int i = 0; i < 256; ++i) y[i] = scale * codes[i];
}

/// A byte is a fraction of 256 whose first digits in base 3 are codes. They are spread as in `PackedArray`.
void tq1_0(BlockReader block, float* y) {
  struct Part {
    int bytes;
    int digits;
  };
  float* next = y;
  for (const Part part : {Part{32, 5}, Part{16, 5}, Part{4, 4}}) {
    const auto fractions = block.array<8>(part.bytes);
    for (int digit = 0, power = 1; digit < part.digits; ++digit, power *= 3) {
      for (int i = 0; i < part.bytes; ++i) {
        const int code = fractions[i] * power % 256 * 3 / 256;
        *next++ = code - 1;
      }
    }
  }
  const float scale = block.float16();
  for (int i = 0; i < 256; ++i) y[i] *= scale;
}

void tq2_0(BlockReader block, float* y) {
  const auto codes = block.array<2, 32>(256);
  const float scale = block.float16();
  for (int i = 0; i < 256; ++i) y[i] = scale * (codes[i] - 1);
}

// K-quants: each group of 16 or 32 values has a small integer that multiplies the block's scale.

void q2_k(BlockReader block, float* y) {
  const auto groups = block.array<8>(16);
  const auto codes = block.array<2, 32>(256);
  const float scale = block.float16(), offset = block.float16();
  for (int i = 0; i < 256; ++i) {
    const int group = groups[i / 16];
    y[i] = scale * bit_field(group, 0, 4) * codes[i] - offset * bit_field(group, 4, 4);
  }
}

void q3_k(BlockReader block, float* y) {
  const auto high = block.array<1, 32>(256);
  const auto low = block.array<2, 32>(256);
  const auto scales_low = block.array<4, 8>(16);
  const auto scales_high = block.array<2, 4>(16);
  const float scale = block.float16();
  for (int i = 0; i < 256; ++i) {
    const int group = i / 16;
    y[i] = scale * (16 * scales_high[group] + scales_low[group] - 32) * (4 * high[i] + low[i] - 4);
  }
}

/// What Q4_K and Q5_K start with: two floats, and a multiple of each for eight groups of 32.
class AffineGroups {
 public:
  explicit AffineGroups(BlockReader& block) {
    const float scale = block.float16(), offset = block.float16();
    const auto scales = block.array<8>(4), offsets = block.array<8>(4), rest = block.array<8>(4);
    // The multiples have six bits. Those of the last four groups keep their top two in the bytes of the
    // first.
    for (int i = 0; i < 4; ++i) {
      scales_[i] = scale * bit_field(scales[i], 0, 6);
      offsets_[i] = offset * bit_field(offsets[i], 0, 6);
      scales_[i + 4] = scale * (16 * bit_field(scales[i], 6, 2) + bit_field(rest[i], 0, 4));
      offsets_[i + 4] = offset * (16 * bit_field(offsets[i], 6, 2) + bit_field(rest[i], 4, 4));
    }
  }

  float value(int index, int code) const { return scales_[index / 32] * code - offsets_[index / 32]; }

 private:
  std::array<float, 8> scales_{};
  std::array<float, 8> offsets_{};
};

void q4_k(BlockReader block, float* y) {
  const AffineGroups groups(block);
  const auto codes = block.array<4, 32>(256);
  for (int i = 0; i < 256; ++i) y[i] = groups.value(i, codes[i]);
}

void q5_k(BlockReader block, float* y) {
  const AffineGroups groups(block);
  const auto high = block.array<1, 32>(256);
  const auto low = block.array<4, 32>(256);
  for (int i = 0; i < 256; ++i) y[i] = groups.value(i, 16 * high[i] + low[i]);
}

void q6_k(BlockReader block, float* y) {
  const auto low = block.array<4, 64>(256);
  const auto high = block.array<2, 32>(256);
  const int8_t* scales = block.signed_bytes(16);
  const float scale = block.float16();
  for (int i = 0; i < 256; ++i) {
    const int group = i / 16;
    y[i] = scale * scales[group] * (16 * high[i] + low[i] - 32);
  }
}

// Sixteen unevenly spaced levels.

void iq4_nl(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto codes = block.array<4, 16>(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * kIq4Levels[codes[i]];
}

void iq4_xs(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto scales_high = block.array<2>(8);
  const auto scales_low = block.array<4>(8);
  const auto codes = block.array<4, 16>(256);
  for (int i = 0; i < 256; ++i) {
    const int group = i / 32;
    y[i] = scale * (16 * scales_high[group] + scales_low[group] - 32) * kIq4Levels[codes[i]];
  }
}

/// Twice the numbers of float4e2m1, so the scales below are halved. Unlike that type, it has no -0.
constexpr float kDoubledFloat4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

void mxfp4(BlockReader block, float* y) {
  const float scale = std::ldexp(0.5F, block.array<8>(1)[0] - 127);
  const auto codes = block.array<4, 16>(32);
  for (int i = 0; i < 32; ++i) y[i] = scale * kDoubledFloat4[codes[i]];
}

/// A float8e4m3fn without its sign, in which the code of the positive NaN stands for 0.
float unsigned_float8(int code) {
  if (code == 0x7f) return 0;
  const int exponent = bit_field(code, 3, 4), mantissa = bit_field(code, 0, 3);
  return std::ldexp(static_cast<float>(exponent == 0 ? mantissa : 8 + mantissa), std::max(exponent, 1) - 10);
}

void nvfp4(BlockReader block, float* y) {
  const auto scales = block.array<8>(4);
  const auto codes = block.array<4, 8>(64);
  for (int i = 0; i < 64; ++i) y[i] = 0.5F * unsigned_float8(scales[i / 16]) * kDoubledFloat4[codes[i]];
}

// I-quants: each vector of 8 values is one entry of a codebook, or two entries of 4. A group is four vectors.

/// Seven sign bits imply the eighth, since a vector has an even number of negative values.
int with_parity(int signs) { return signs | (std::popcount(static_cast<unsigned>(signs)) % 2) << 7; }

float with_sign(float magnitude, int signs, int index) {
  return bit_field(signs, index % 8, 1) ? -magnitude : magnitude;
}

/// In the XXS formats, a word holds the signs of a group's vectors and then its scale.
int signs_in(uint32_t group, int vector) { return with_parity(bit_field(group, 7 * (vector % 4), 7)); }
int scale_in(uint32_t group) { return bit_field(group, 28, 4); }

void iq2_xxs(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto words = block.array<32>(16);  // For each group: four entries, then signs and scale.
  for (int i = 0; i < 256; ++i) {
    const int vector = i / 8, entry = bit_field(words[i / 32 * 2], 8 * (vector % 4), 8);
    const uint32_t group = words[i / 32 * 2 + 1];
    const float magnitude = scale * (0.5F + scale_in(group)) * 0.25F * kIq2Xxs.at(entry, i % 8);
    y[i] = with_sign(magnitude, signs_in(group, vector), i);
  }
}

void iq2_xs(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto vectors = block.array<16>(32);
  const auto scales = block.array<4>(16);
  for (int i = 0; i < 256; ++i) {
    const int entry = bit_field(vectors[i / 8], 0, 9), signs = with_parity(bit_field(vectors[i / 8], 9, 7));
    y[i] = with_sign(scale * (0.5F + scales[i / 16]) * 0.25F * kIq2Xs.at(entry, i % 8), signs, i);
  }
}

void iq2_s(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto low = block.array<8>(32), signs = block.array<8>(32);
  const auto high = block.array<2>(32);
  const auto scales = block.array<4>(16);
  for (int i = 0; i < 256; ++i) {
    const int entry = 256 * high[i / 8] + low[i / 8];
    y[i] = with_sign(scale * (0.5F + scales[i / 16]) * 0.25F * kIq2S.at(entry, i % 8), signs[i / 8], i);
  }
}

void iq3_xxs(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto entries = block.array<8>(64);
  const auto groups = block.array<32>(8);
  for (int i = 0; i < 256; ++i) {
    const uint32_t group = groups[i / 32];
    const float magnitude = scale * (0.5F + scale_in(group)) * 0.5F * kIq3Xxs.at(entries[i / 4], i % 4);
    y[i] = with_sign(magnitude, signs_in(group, i / 8), i);
  }
}

void iq3_s(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto low = block.array<8>(64);
  const auto high = block.array<1>(64);
  const auto signs = block.array<8>(32);
  const auto scales = block.array<4>(8);
  for (int i = 0; i < 256; ++i) {
    const int entry = 256 * high[i / 4] + low[i / 4];
    y[i] = with_sign(scale * (2 * scales[i / 32] + 1) * kIq3S.at(entry, i % 4), signs[i / 8], i);
  }
}

/// The IQ1 formats have no signs. One bit shifts a whole vector of -1, 0 and 1 down or up by an eighth.
float shifted_ternary(int entry, int index, int is_down) {
  return kIq1.at(entry, index % 8) + (is_down ? -0.125F : 0.125F);
}

void iq1_s(BlockReader block, float* y) {
  const float scale = block.float16();
  const auto low = block.array<8>(32);
  const auto groups = block.array<16>(8);  // The high bits of four entries, a scale and a shift.
  for (int i = 0; i < 256; ++i) {
    const int group = groups[i / 32], entry = 256 * bit_field(group, 3 * (i / 8 % 4), 3) + low[i / 8];
    y[i] = scale * (2 * bit_field(group, 12, 3) + 1) * shifted_ternary(entry, i, bit_field(group, 15, 1));
  }
}

void iq1_m(BlockReader block, float* y) {
  const auto low = block.array<8>(32);
  const auto vectors = block.array<4>(32);  // The high bits of an entry, and a shift.
  const auto scales = block.array<16>(4);   // Four scales for 16 values each, and a quarter of the block's.
  int scale_bits = 0;
  for (int i = 0; i < 4; ++i) scale_bits |= bit_field(scales[i], 12, 4) << (4 * i);
  const float scale = float16_from_bits(scale_bits);
  for (int i = 0; i < 256; ++i) {
    const int vector = vectors[i / 8], entry = 256 * bit_field(vector, 0, 3) + low[i / 8];
    const int multiple = 2 * bit_field(scales[i / 64], 3 * (i / 16 % 4), 3) + 1;
    y[i] = scale * multiple * shifted_ternary(entry, i, bit_field(vector, 3, 1));
  }
}

Decoder decoder_of(const ops::BlockFormat& format) {
  using enum ops::GgufType;
  switch (format.type) {
    case F32: return f32;
    case F16: return f16;
    case BF16: return bf16;
    case Q4_0: return q4_0;
    case Q4_1: return q4_1;
    case Q5_0: return q5_0;
    case Q5_1: return q5_1;
    case Q8_0: return q8_0;
    case Q8_1: return q8_1;
    case Q2_K: return q2_k;
    case Q3_K: return q3_k;
    case Q4_K: return q4_k;
    case Q5_K: return q5_k;
    case Q6_K: return q6_k;
    case Q8_K: return q8_k;
    case IQ2_XXS: return iq2_xxs;
    case IQ2_XS: return iq2_xs;
    case IQ3_XXS: return iq3_xxs;
    case IQ1_S: return iq1_s;
    case IQ4_NL: return iq4_nl;
    case IQ3_S: return iq3_s;
    case IQ2_S: return iq2_s;
    case IQ4_XS: return iq4_xs;
    case IQ1_M: return iq1_m;
    case TQ1_0: return tq1_0;
    case TQ2_0: return tq2_0;
    case MXFP4: return mxfp4;
    case NVFP4: return nvfp4;
    case Q1_0: return q1_0;
    case Q2_0: return q2_0;
  }
  unsupported("format \"{}\" has no decoder", format.name);
}

}  // namespace

void decode_blocks(const ops::BlockFormat& format, std::span<const uint8_t> blocks, Tensor& to,
                   int64_t offset) {
  const Decoder decode = decoder_of(format);
  if (to.type() == ElementType::Float32) {
    float* next = to.mutable_data<float>().data() + offset;
    for (int64_t first = 0; first < std::ssize(blocks); first += format.bytes, next += format.elements)
      decode(BlockReader(&blocks[first]), next);
    return;
  }
  std::array<float, ops::BlockFormat::kMostElements> values;
  std::array<double, ops::BlockFormat::kMostElements> widened;
  for (int64_t first = 0; first < std::ssize(blocks); first += format.bytes, offset += format.elements) {
    decode(BlockReader(&blocks[first]), values.data());
    std::copy_n(values.begin(), format.elements, widened.begin());
    narrow<double>(std::span(widened).first(format.elements), to, offset);
  }
}

}  // namespace sardonyx::reference
