// Vectors of floats and the functions on them that several kernels need. Included once for each target.
#if defined(SARDONYX_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_VECTOR_INL_H
#undef SARDONYX_VECTOR_INL_H
#else
#define SARDONYX_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kTag;
inline constexpr int kLanes = hn::MaxLanes(kTag);
using Vector = hn::Vec<decltype(kTag)>;

HWY_INLINE Vector splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kTag, to); }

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

/// Keeps NaN, which `hn::Max` and `hn::Min` do not promise.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
  x = hn::IfThenElse(hn::Lt(x, low), low, x);
  return hn::IfThenElse(hn::Gt(x, high), high, x);
}

/// e^x for x <= 0, to about two units in the last place. What would be subnormal is 0.
HWY_INLINE Vector exp_of_negative(Vector x) {
  // x = n ln 2 + r. Adding this rounds n, and leaves the biased exponent of 2^n in the lowest bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  const Vector shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRounder));
  const Vector n = hn::Sub(shifted, splat(kRounder));
  const Vector r = hn::NegMulAdd(n, splat(1.42860682e-6F), hn::NegMulAdd(n, splat(0x1.62e4p-1F), x));
  const hn::RebindToUnsigned<decltype(kTag)> bits;
  const Vector two_to_n = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
  const Vector e_to_r = polynomial(r, 1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 0.5F, 1.F, 1.F);
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87.F)), hn::Mul(e_to_r, two_to_n));
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
