// Embedding tables in GGML's block formats, whose fields are all little-endian.
#include "backends/reference/extensions/gather_packed.h"

#include <array>
#include <cstring>

#include "core/parallel.h"
#include "core/small_float.h"

namespace sardonyx::reference {
namespace {

using Format = ops::GatherPacked::Format;

/// A block, or the rest of one from some field on.
struct Fields {
  const std::byte* first;

  Fields from(int offset) const { return {first + offset}; }
  /// `count` bits of one byte, from `shift` up.
  int bits(int byte, int shift, int count) const {
    return std::to_integer<int>(first[byte]) >> shift & ((1 << count) - 1);
  }
  /// Element `index` of an array of `count`-bit numbers that fill each byte from its lowest bit.
  int packed(int index, int count) const { return bits(index * count / 8, index * count % 8, count); }
  /// The same, where each run of `width` bytes holds `width` elements in its lowest bits, then the next.
  int striped(int index, int count, int width) const {
    const int stripe = index / width, stripes = 8 / count;
    return bits(stripe / stripes * width + index % width, stripe % stripes * count, count);
  }

  template <class T>
  T number(int offset) const {
    T value;
    std::memcpy(&value, first + offset, sizeof(value));
    return value;
  }
  double half(int offset, ElementType type = ElementType::Float16) const {
    return SmallFloat::find(type)->decode(number<std::uint16_t>(offset));
  }
};

/// Eight groups of 32, each with a multiplier of 6 bits for the block's scale and one for its minimum.
double decode_q5_k(Fields block, int i) {
  const Fields factors = block.from(4);
  const int group = i / 32;
  const auto factor = [&](int which) {
    if (group < 4) return factors.bits(4 * which + group, 0, 6);
    return factors.bits(4 + group, 4 * which, 4) | factors.bits(4 * which + group - 4, 6, 2) << 4;
  };
  const int level = block.from(48).striped(i, 4, 32) | block.from(16).striped(i, 1, 32) << 4;
  return block.half(0) * factor(0) * level - block.half(2) * factor(1);
}

double decode_q6_k(Fields block, int i) {
  const int level = block.striped(i, 4, 64) | block.from(128).striped(i, 2, 32) << 4;
  return block.half(208) * block.number<std::int8_t>(192 + i / 16) * (level - 32);
}

constexpr std::array kNonLinearLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};

double decode_iq4_xs(Fields block, int i) {
  const int factor = block.from(4).packed(i / 32, 4) | block.from(2).packed(i / 32, 2) << 4;
  return block.half(0) * (factor - 32) * kNonLinearLevels[block.from(8).striped(i, 4, 16)];
}

double decode(Format format, Fields block, int i) {
  switch (format) {
    case Format::F32: return block.number<float>(0);
    case Format::F16: return block.half(0);
    case Format::BF16: return block.half(0, ElementType::BFloat16);
    case Format::Q2_0: return block.half(0) * (block.from(2).packed(i, 2) - 1);
    case Format::Q4_0: return block.half(0) * (block.from(2).striped(i, 4, 16) - 8);
    case Format::Q5_0:
      return block.half(0) * ((block.from(6).striped(i, 4, 16) | block.from(2).packed(i, 1) << 4) - 16);
    case Format::Q8_0: return block.half(0) * block.number<std::int8_t>(2 + i);
    case Format::Q5_K: return decode_q5_k(block, i);
    case Format::Q6_K: return decode_q6_k(block, i);
    case Format::IQ4_NL: return block.half(0) * kNonLinearLevels[block.from(2).striped(i, 4, 16)];
    case Format::IQ4_XS: break;
  }
  return decode_iq4_xs(block, i);
}

}  // namespace

void gather_packed(const ops::GatherPacked& op, const KernelCall& call) {
  const Tensor& table = call.input(0);
  const Ints indices = widen<int64_t>(call.input(1));
  parallel_for(std::ssize(indices), grain_for(16 * op.width), [&](int64_t begin, int64_t end) {
    std::vector<double> values(op.block.elements);
    for (int64_t i = begin; i < end; ++i) {
      call.context().check_cancelled();
      const int64_t row = indices[i] >= 0 && indices[i] < table.shape()[0] ? indices[i] : 0;
      for (int64_t block = 0; block < op.blocks(); ++block) {
        const Fields fields{table.bytes().data() + (row * op.blocks() + block) * op.block.bytes};
        for (int j = 0; j < op.block.elements; ++j) values[j] = decode(op.block.format, fields, j);
        narrow<double>(values, call.output(0), (i * op.blocks() + block) * op.block.elements);
      }
    }
  });
}

}  // namespace sardonyx::reference
