#include "backends/onednn/kernels/gemm/nbits_microkernel.h"

#include <algorithm>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/nbits_microkernel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToUnsigned<decltype(kTag)> kWords;
using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Words load_words(const std::uint32_t* from) { return hn::LoadU(kWords, from); }

HWY_INLINE Vector to_floats(Words packed) {
  return hn::ConvertTo(kTag, hn::BitCast(hn::RebindToSigned<decltype(kTag)>(), packed));
}

HWY_INLINE Vector zero_point_at(const BitPanel& panel, int64_t offset) {
  return panel.zero_points != nullptr ? load(panel.zero_points + offset)
                                      : splat(static_cast<float>(1 << (panel.bits - 1)));
}

template <int Bits>
void expand_with(const BitPanel panel, float* to) {
  constexpr int kPerWord = 32 / Bits;
  const int64_t words_in_block = panel.block_size / kPerWord;
  for (int64_t block = 0; block < panel.blocks; ++block) {
    for (int64_t column = 0; column < panel.width; column += kLanes) {
      const Vector scale = load(panel.scales + block * panel.width + column);
      const Vector zero_point = zero_point_at(panel, block * panel.width + column);
      for (int64_t word = block * words_in_block; word < (block + 1) * words_in_block; ++word) {
        Words packed = load_words(panel.words + word * panel.width + column);
#pragma GCC unroll 16
        for (int i = 0; i < kPerWord; ++i, packed = hn::ShiftRight<Bits>(packed)) {
          const Vector quantized = to_floats(hn::And(packed, hn::Set(kWords, (1U << Bits) - 1)));
          store(hn::Mul(hn::Sub(quantized, zero_point), scale),
                to + (word * kPerWord + i) * panel.width + column);
        }
      }
    }
  }
}

// Each half of a word is masked where it lies.
template <int Bits, int Vectors>
HWY_NOINLINE void multiply_vectors(const PreparedRow& row, const BitPanel panel, int64_t column, float* to) {
  constexpr int kPerHalf = 16 / Bits;
  const float* element = row.elements;
  const std::uint32_t* words = panel.words + column;
  Vector totals[Vectors];
  for (Vector& total : totals) total = hn::Zero(kTag);
  for (int64_t block = 0; block < panel.blocks; ++block) {
    Vector sums[Vectors][2];
    for (auto& pair : sums) pair[0] = pair[1] = hn::Zero(kTag);
    for (const float* end = element + panel.block_size; element < end;
         element += 2 * kPerHalf, words += panel.width) {
      __builtin_prefetch(words + 512);
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) {
        const Words halves[] = {load_words(words + v * kLanes),
                                hn::ShiftRight<16>(load_words(words + v * kLanes))};
#pragma GCC unroll 16
        for (int i = 0; i < 2 * kPerHalf; ++i) {
          const int half = i % 2, place = i / 2;
          const Words mask = hn::Set(kWords, ((1U << Bits) - 1) << place * Bits);
          sums[v][half] = hn::MulAdd(splat(element[half * kPerHalf + place]),
                                     to_floats(hn::And(halves[half], mask)), sums[v][half]);
        }
      }
    }
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) {
      const int64_t offset = block * panel.width + column + v * kLanes;
      const Vector sum = hn::NegMulAdd(zero_point_at(panel, offset), splat(row.sums[block]),
                                       hn::Add(sums[v][0], sums[v][1]));
      totals[v] = hn::MulAdd(sum, load(panel.scales + offset), totals[v]);
    }
  }
  for (int v = 0; v < Vectors; ++v) store(totals[v], to + column + v * kLanes);
}

template <int Bits>
void multiply_with(const PreparedRow& row, const BitPanel& panel, float* to) {
  int64_t column = 0;
  for (; column + 2 * kLanes <= panel.width; column += 2 * kLanes)
    multiply_vectors<Bits, 2>(row, panel, column, to);
  if (column < panel.width) multiply_vectors<Bits, 1>(row, panel, column, to);
}

void expand(const BitPanel& panel, float* to) {
  (panel.bits == 2 ? expand_with<2> : panel.bits == 4 ? expand_with<4> : expand_with<8>)(panel, to);
}

void multiply(const PreparedRow& row, const BitPanel& panel, float* to) {
  (panel.bits == 2   ? multiply_with<2>
   : panel.bits == 4 ? multiply_with<4>
                     : multiply_with<8>)(row, panel, to);
}

void prepare(const float* row, int64_t depth, int64_t block_size, int bits, const PreparedRow& to) {
  float factors[kLanes + 8];
  for (int i = 0; i < kLanes + 8; ++i) factors[i] = 1.F / static_cast<float>(1 << (i * bits % 16));
  for (int64_t start = 0; start < depth; start += block_size) {
    Vector sum = hn::Zero(kTag);
    for (int64_t k = start; k < start + block_size; k += kLanes) {
      const Vector x = k < depth ? hn::LoadN(kTag, row + k, depth - k) : hn::Zero(kTag);
      sum = hn::Add(sum, x);
      store(hn::Mul(x, load(factors + k % 8)), to.elements + k);
    }
    to.sums[start / block_size] = hn::ReduceSum(kTag, sum);
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void expand_panel(const BitPanel& panel, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(expand);
  kernel(panel, to);
}

void prepare_row(const float* row, int64_t depth, int64_t block_size, int bits, const PreparedRow& to) {
  static const auto kernel = SARDONYX_DISPATCH(prepare);
  kernel(row, depth, block_size, bits, to);
}

void multiply_row(const PreparedRow& row, const BitPanel& panel, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(multiply);
  kernel(row, panel, to);
}

}  // namespace sardonyx::onednn::simd
#endif
