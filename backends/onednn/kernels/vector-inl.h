// Vectors of floats and the functions on them that several kernels need. Included once for each target.
#if defined(SARDONYX_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_VECTOR_INL_H
#undef SARDONYX_VECTOR_INL_H
#else
#define SARDONYX_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kTag;
inline constexpr int kLanes = hn::MaxLanes(kTag);
using Vector = hn::Vec<decltype(kTag)>;
/// As many as there are floats.
inline constexpr hn::ScalableTag<std::int32_t> kIntegers;
using Integers = hn::Vec<decltype(kIntegers)>;

HWY_INLINE Vector splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kTag, to); }

/// As `hn::StoreN`, whose masked store is slow on some CPUs even when it stores every lane.
template <class V, class T>
HWY_INLINE void store_some(V value, T* to, std::int64_t count) {
  constexpr hn::DFromV<V> kOwnTag;
  count >= std::int64_t{hn::MaxLanes(kOwnTag)} ? hn::StoreU(value, kOwnTag, to)
                                               : hn::StoreN(value, kOwnTag, to, count);
}

/// Moves whole vectors.
struct AllLanes {
  HWY_INLINE Vector load(const float* from, float /*padding*/ = 0) const { return hn::LoadU(kTag, from); }
  HWY_INLINE void store(Vector value, float* to) const { hn::StoreU(value, kTag, to); }
};

/// Moves the end of a row, and touches no memory beyond it.
struct FirstLanes {
  std::size_t count;

  HWY_INLINE Vector load(const float* from) const { return hn::LoadN(kTag, from, count); }
  HWY_INLINE Vector load(const float* from, float padding) const {
    return hn::LoadNOr(splat(padding), kTag, from, count);
  }
  HWY_INLINE void store(Vector value, float* to) const { hn::StoreN(value, kTag, to, count); }
};

/// Calls `body(offset, lanes)` along a row of `count` floats.
template <class Body>
HWY_INLINE void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) body(offset, AllLanes{});
  if (offset < count) body(offset, FirstLanes{static_cast<std::size_t>(count - offset)});
}

/// `highest * x^n + ... + constant`.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float highest, Rest... rest) {
  Vector sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

/// Keeps NaN, because x86 passes on the second operand if either is one.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) { return hn::Min(high, hn::Max(low, x)); }

/// Multiplies `x` by this to get e^x from `power_of_two`.
inline constexpr float kLog2OfE = 1.44269504F;

/// 2^(x * scale) + addend, the power to about 2e-7 of its size. One that would be subnormal is 0.
HWY_INLINE Vector power_of_two(Vector x, float scale, float addend = 0) {
  // At these ends the exponent below has no bits or all bits set.
  const auto [low, high] = std::minmax({-127 / scale, 128 / scale});
  x = clamp(x, splat(low), splat(high));
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the lowest bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  const Vector shifted = hn::MulAdd(x, splat(scale), splat(kRounder));
  const Vector fraction = hn::MulSub(x, splat(scale), hn::Sub(shifted, splat(kRounder)));
  const hn::RebindToUnsigned<decltype(kTag)> bits;
  const Vector whole = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
  // Fitted for the least relative error on [-1/2, 1/2].
  const Vector rest =
      polynomial(fraction, 0.00132647272F, 0.00967151281F, 0.0555073374F, 0.240222421F, 0.693146978F, 1.F);
  return hn::MulAdd(whole, rest, splat(addend));
}

/// e^x for x <= 0.
HWY_INLINE Vector exp_of_negative(Vector x) { return power_of_two(x, kLog2OfE); }

/// `numerator / (1 + e^(-x * slope))`.
HWY_INLINE Vector times_sigmoid(Vector numerator, Vector x, float slope = 1) {
  return hn::Div(numerator, power_of_two(x, -slope * kLog2OfE, 1));
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
