// Instructions that multiply the narrow elements in each lane, and add the products to it. Included once for
// each target.
//
// Highway has them only in targets that ask for far more than they do, and not at all for AVX2. Where a
// target cannot have one, plain code stands in.
#if defined(SARDONYX_DOT_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_DOT_PRODUCTS_INL_H
#undef SARDONYX_DOT_PRODUCTS_INL_H
#else
#define SARDONYX_DOT_PRODUCTS_INL_H
#endif

#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<std::uint8_t> kUnsignedBytes;
inline constexpr hn::ScalableTag<std::int8_t> kSignedBytes;
inline constexpr hn::ScalableTag<std::int16_t> kShorts;
inline constexpr hn::ScalableTag<std::uint16_t> kHalves;
using UnsignedBytes = hn::Vec<decltype(kUnsignedBytes)>;
using SignedBytes = hn::Vec<decltype(kSignedBytes)>;
using Halves = hn::Vec<decltype(kHalves)>;

/// The four bytes at `a` in each lane.
template <class T>
HWY_INLINE auto splat_group(const T* a) {
  std::int32_t group = 0;
  hwy::CopyBytes<sizeof group>(a, &group);
  return hn::BitCast(hn::ScalableTag<T>(), hn::Set(kIntegers, group));
}

/// Only if `has_vnni()`.
HWY_INLINE Integers dot_with_vnni(UnsignedBytes a, SignedBytes b, Integers sums) {
#if HWY_TARGET <= HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
#elif HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(a.raw), "x"(b.raw));
#else
  sums = hn::SumOfMulQuadAccumulate(kIntegers, a, b, sums);
#endif
  return sums;
}

/// The same, if no two neighbouring products sum to more than 16 bits.
HWY_INLINE Integers dot_of_small_pairs(UnsignedBytes a, SignedBytes b, Integers sums) {
  const auto pairs = hn::SatWidenMulPairwiseAdd(kShorts, a, b);
  sums = hn::Add(hn::WidenMulPairwiseAdd(kIntegers, pairs, hn::Set(kShorts, 1)), sums);
  // Or the compiler does a tile's multiplications before any of its additions, and spills them.
  asm volatile("" : "+v"(sums.raw));
  return sums;
}

template <bool HasInstruction>
HWY_INLINE Vector dot_of_bfloat16(Halves a, Halves b, Vector sums) {
  if constexpr (HasInstruction && HWY_TARGET <= HWY_AVX3) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  } else {
    constexpr hn::ScalableTag<hwy::bfloat16_t> kOperands;
    return hn::Add(hn::WidenMulPairwiseAdd(kTag, hn::BitCast(kOperands, a), hn::BitCast(kOperands, b)), sums);
  }
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
