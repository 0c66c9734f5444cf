// Rounding to bytes that is both quick and exact. Included once for each target.
//
// The value to be rounded is estimated by one multiply-add in float32, with 16 bits after the point. One half
// and a margin for the estimate's error are added to it, so that its upper bits are the result, unless its
// lower bits are below twice the margin. Only then, near a tie, is the exact formula needed. An estimate that
// is NaN or too large converts to 0x80000000, and so looks like a tie.
#if defined(SARDONYX_FIXED_POINT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_FIXED_POINT_INL_H
#undef SARDONYX_FIXED_POINT_INL_H
#else
#define SARDONYX_FIXED_POINT_INL_H
#endif

#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

/// The bytes of two vectors of floats.
inline constexpr hn::Half<hn::ScalableTag<std::uint8_t>> kPairOfBytes;
using PairOfBytes = hn::Vec<decltype(kPairOfBytes)>;

HWY_INLINE Integers estimate(Vector x, Vector multiplier, Vector offset) {
  return hn::ConvertInRangeTo(kIntegers, hn::MulAdd(x, multiplier, offset));
}

/// A band is twice the margin, and below 2^16.
HWY_INLINE bool is_near_tie(Integers first, Integers first_band, Integers second, Integers second_band) {
  constexpr hn::ScalableTag<std::uint16_t> kParts;
  const auto is_below = [&](Integers fixed, Integers band) HWY_ATTR {
    return hn::Lt(hn::BitCast(kParts, fixed), hn::BitCast(kParts, band));
  };
  return !hn::AllFalse(kParts, hn::Or(is_below(first, first_band), is_below(second, second_band)));
}

/// Saturates.
HWY_INLINE PairOfBytes whole_parts(Integers first, Integers second) {
  constexpr hn::ScalableTag<std::int16_t> kWholes;
  return hn::DemoteTo(kPairOfBytes,
                      hn::OrderedDemote2To(kWholes, hn::ShiftRight<16>(first), hn::ShiftRight<16>(second)));
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
