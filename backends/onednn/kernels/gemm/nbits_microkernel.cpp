#include "backends/onednn/kernels/gemm/nbits_microkernel.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/nbits_microkernel.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/dot_products-inl.h"
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// How far a GEMV prefetches.
constexpr int64_t kWordsAhead = 512, kScalesAhead = 256;

HWY_INLINE Integers load_words(const std::uint32_t* from) {
  return hn::LoadU(kIntegers, reinterpret_cast<const std::int32_t*>(from));
}

HWY_INLINE Vector zero_point_at(const BitPanel& panel, int64_t offset) {
  return panel.zero_points != nullptr ? load(panel.zero_points + offset)
                                      : splat(static_cast<float>(1 << (panel.bits - 1)));
}

// A decoder gives code number `i` of each word as a weight without its scale. The zero point is taken off
// each code, for taken off a block's sum it would drown small terms beside a huge one.
template <int Bits>
struct IntegerDecoder {
  static constexpr int kPerWord = 32 / Bits;

  HWY_INLINE IntegerDecoder(const BitPanel& panel, int64_t offset)
      : zero_point(zero_point_at(panel, offset)) {}

  // Each half of a word is masked where it lies, which spares a shift.
  HWY_INLINE Vector operator()(Integers words, int i) const {
    const int shift = i * Bits % 16;
    const Integers half = i * Bits < 16 ? words : hn::ShiftRight<16>(words);
    const Vector code = hn::ConvertTo(kTag, hn::And(half, hn::Set(kIntegers, ((1 << Bits) - 1) << shift)));
    return shift == 0 ? hn::Sub(code, zero_point)
                      : hn::MulSub(code, splat(1.F / static_cast<float>(1 << shift)), zero_point);
  }

  Vector zero_point;
};

struct CodebookDecoder {
  static constexpr int kPerWord = 8;

  HWY_INLINE CodebookDecoder(const BitPanel& panel, int64_t /*offset*/) : table(panel.codebook) {}

  HWY_INLINE Vector operator()(Integers words, int i) const {
    const Integers shifted = hn::ShiftRightSame(words, 4 * i);
#if HWY_TARGET <= HWY_AVX3
    return Vector{_mm512_maskz_permutexvar_ps(0xFFFF, shifted.raw, load(table).raw)};  // It reads four bits.
#elif HWY_TARGET == HWY_AVX2
    return hn::TwoTablesLookupLanes(kTag, load(table), load(table + kLanes),
                                    hn::IndicesFromVec(kTag, hn::And(shifted, hn::Set(kIntegers, 15))));
#else
    return hn::GatherIndex(kTag, table, hn::And(shifted, hn::Set(kIntegers, 15)));
#endif
  }

  const float* table;
};

template <class Body>
HWY_INLINE void with_decoder(const BitPanel& panel, const Body& body) {
  // Where one instruction looks a code up, that is the quickest way to the usual integers too.
  static constexpr float kCentred[] = {-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
  BitPanel copy = panel;
  if (kLanes == 16 && panel.bits == 4 && panel.zero_points == nullptr && panel.codebook == nullptr)
    copy.codebook = kCentred;
  if (copy.codebook != nullptr) return body(copy, std::type_identity<CodebookDecoder>());
  if (copy.bits == 2) return body(copy, std::type_identity<IntegerDecoder<2>>());
  if (copy.bits == 4) return body(copy, std::type_identity<IntegerDecoder<4>>());
  body(copy, std::type_identity<IntegerDecoder<8>>());
}

template <class Decoder>
HWY_NOINLINE void expand_with(const BitPanel panel, int64_t first_k, int64_t k, float* HWY_RESTRICT to) {
  const int block_bits = std::countr_zero(static_cast<std::uint64_t>(panel.block_size));
  for (int64_t row = 0; row < k; row += Decoder::kPerWord) {
    const std::uint32_t* words = panel.words + (first_k + row) / Decoder::kPerWord * panel.width;
    const int64_t block_row = ((first_k + row) >> block_bits) * panel.width;
    for (int64_t column = 0; column < panel.width; column += kLanes) {
      const Decoder decode(panel, block_row + column);
      const Vector scale = panel.scales != nullptr ? load(panel.scales + block_row + column) : splat(1);
      const Integers codes = load_words(words + column);
#pragma GCC unroll 16
      for (int i = 0; i < Decoder::kPerWord; ++i)
        store(hn::Mul(decode(codes, i), scale), to + (row + i) * panel.width + column);
    }
  }
}

template <class Decoder, int... Index>
HWY_NOINLINE void multiply_vectors(const float* row, int64_t k, const BitPanel panel, int64_t column,
                                   float* to, std::integer_sequence<int, Index...> /*vectors*/) {
  constexpr int kVectors = sizeof...(Index), kPerWord = Decoder::kPerWord;
  float last[kPerWord] = {};
  std::copy_n(row + k / kPerWord * kPerWord, k % kPerWord, last);
  const std::uint32_t* words = panel.words + column;
  Vector totals[kVectors];
  ((totals[Index] = splat(0)), ...);
  for (int64_t at = 0, offset = column; at < k; offset += panel.width) {
    const Decoder decoders[] = {Decoder(panel, offset + Index * kLanes)...};
    (__builtin_prefetch(panel.scales + offset + kScalesAhead + Index * kLanes), ...);
    Vector sums[2][kVectors];
    ((sums[0][Index] = sums[1][Index] = splat(0)), ...);
    for (const int64_t end = std::min(at + panel.block_size, k); at < end;
         at += kPerWord, words += panel.width) {
      const float* elements = at + kPerWord <= k ? row + at : last;
      (__builtin_prefetch(words + kWordsAhead + Index * kLanes), ...);
      const Integers codes[] = {load_words(words + Index * kLanes)...};
#pragma GCC unroll 16
      for (int i = 0; i < kPerWord; ++i)
        ((sums[i % 2][Index] =
              hn::MulAdd(splat(elements[i]), decoders[Index](codes[Index], i), sums[i % 2][Index])),
         ...);
    }
    ((totals[Index] = hn::MulAdd(hn::Add(sums[0][Index], sums[1][Index]),
                                 load(panel.scales + offset + Index * kLanes), totals[Index])),
     ...);
  }
  (store(totals[Index], to + column + Index * kLanes), ...);
}

void expand(const BitPanel& given, int64_t first_k, int64_t k, float* to) {
  with_decoder(given, [&]<class Decoder>(const BitPanel& panel, std::type_identity<Decoder> /*type*/)
                          HWY_ATTR { expand_with<Decoder>(panel, first_k, k, to); });
}

void multiply(const float* row, int64_t k, const BitPanel& given, float* to) {
  with_decoder(given, [&]<class Decoder>(const BitPanel& panel,
                                         std::type_identity<Decoder> /*type*/) HWY_ATTR {
    if (panel.width == int64_t{kMaxVectors} * kLanes)
      return multiply_vectors<Decoder>(row, k, panel, 0, to, std::make_integer_sequence<int, kMaxVectors>());
    for (int64_t column = 0; column < panel.width; column += kLanes)
      multiply_vectors<Decoder>(row, k, panel, column, to, std::make_integer_sequence<int, 1>());
  });
}

bool quantize_rows(Rows<const float> from, int64_t rows, int64_t k, int64_t block_size,
                   const QuantizedRows& to) {
  constexpr hn::Rebind<std::int8_t, decltype(kTag)> kFewBytes;
  constexpr hn::Full128<std::int8_t> kSixteen;
  const auto even_first =
      hn::Dup128VecFromValues(kSixteen, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
  for (int64_t row = 0; row < rows; ++row) {
    std::int8_t* bytes = to.elements.row(row);
    float* statistics = to.statistics.row(row);
    const auto element = [&](int64_t at) HWY_ATTR {
      return at + kLanes <= k ? load(from.row(row) + at)
             : at < k         ? hn::LoadN(kTag, from.row(row) + at, k - at)
                              : splat(0);
    };
    for (int64_t start = 0; start < k; start += block_size) {
      Vector largest = splat(0), sum = splat(0);
      for (int64_t at = start; at < start + block_size; at += kLanes)
        largest = hn::Max(largest, hn::Abs(element(at)));
      const float scale = std::max(hn::ReduceMax(kTag, largest) / 127, 1e-37F);
      for (int64_t at = start; at < start + block_size; at += kLanes) {
        const Vector rounded = hn::Round(hn::Mul(element(at), splat(1 / scale)));
        sum = hn::Add(sum, rounded);
        hn::StoreU(hn::DemoteTo(kFewBytes, hn::ConvertInRangeTo(kIntegers, rounded)), kFewBytes, bytes + at);
      }
      *statistics++ = scale;
      *statistics = scale * hn::ReduceSum(kTag, sum);
      if (!std::isfinite(*statistics++)) return false;
    }
    for (int64_t at = 0; at < to.blocks * block_size; at += 16)
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(kSixteen, bytes + at), even_first), kSixteen, bytes + at);
  }
  return true;
}

template <bool HasVnni, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const QuantizedRows a, int64_t first_row, const BitPanel panel,
                                            int64_t column, simd::Rows<float> to) {
  const auto elements = a.elements.from(first_row);
  const std::uint32_t* words = panel.words + column;
  Vector totals[Rows][Vectors];
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { totals[r][v] = splat(0); });
  for (int64_t block = 0, at = 0; block < a.blocks; ++block) {
    Integers sums[Rows][Vectors];
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { sums[r][v] = hn::Zero(kIntegers); });
    for (const int64_t end = at + panel.block_size; at < end; at += 8, words += panel.width) {
      for_each_accumulator<2, Vectors>([&](int half, int v) HWY_ATTR {
        if (half == 0) __builtin_prefetch(words + kWordsAhead + v * kLanes);
        const Integers shifted = hn::ShiftRightSame(load_words(words + v * kLanes), 4 * half);
        const UnsignedBytes codes =
            hn::And(hn::BitCast(kUnsignedBytes, shifted), hn::Set(kUnsignedBytes, 15));
        for_each_accumulator<Rows, 1>([&](int r, int /*vector*/) HWY_ATTR {
          const SignedBytes group = splat_group(elements.row(r) + at + 4 * half);
          sums[r][v] = HasVnni ? dot_with_vnni(codes, group, sums[r][v])
                               : dot_of_small_pairs(codes, group, sums[r][v]);
        });
      });
    }
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      const int64_t offset = block * panel.width + column + v * kLanes;
      const float* statistics = a.statistics.row(first_row + r) + 2 * block;
      if (r == 0) __builtin_prefetch(panel.scales + offset + kScalesAhead);
      const Vector sum = hn::NegMulAdd(zero_point_at(panel, offset), splat(statistics[1]),
                                       hn::Mul(hn::ConvertTo(kTag, sums[r][v]), splat(statistics[0])));
      totals[r][v] = hn::MulAdd(sum, load(panel.scales + offset), totals[r][v]);
    });
  }
  for_each_accumulator<Rows, Vectors>(
      [&](int r, int v) HWY_ATTR { store(totals[r][v], to.row(first_row + r) + column + v * kLanes); });
}

template <bool HasVnni>
void multiply_tiles(const QuantizedRows& a, int64_t rows, const BitPanel& panel, Rows<float> to) {
  constexpr int kRows = kRegisters / 4;
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) {
    for (int64_t column = 0; column < panel.width; column += kLanes)
      multiply_tile<HasVnni, kRows, 1>(a, row, panel, column, to);
  }
  for (; row < rows; ++row) {
    if (panel.width == int64_t{kMaxVectors} * kLanes) {
      multiply_tile<HasVnni, 1, kMaxVectors>(a, row, panel, 0, to);
      continue;
    }
    for (int64_t column = 0; column < panel.width; column += kLanes)
      multiply_tile<HasVnni, 1, 1>(a, row, panel, column, to);
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void expand_panel(const BitPanel& panel, int64_t first_k, int64_t k, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(expand);
  kernel(panel, first_k, k, to);
}

void multiply_row(const float* row, int64_t k, const BitPanel& panel, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(multiply);
  kernel(row, k, panel, to);
}

bool quantize_blocks(Rows<const float> from, int64_t rows, int64_t k, int64_t block_size,
                     const QuantizedRows& to) {
  static const auto kernel = SARDONYX_DISPATCH(quantize_rows);
  return kernel(from, rows, k, block_size, to);
}

void multiply_quantized(const QuantizedRows& a, int64_t rows, const BitPanel& panel, Rows<float> to) {
  static const auto kernel =
      has_vnni() ? SARDONYX_DISPATCH(multiply_tiles<true>) : SARDONYX_DISPATCH(multiply_tiles<false>);
  kernel(a, rows, panel, to);
}

}  // namespace sardonyx::onednn::simd
#endif
