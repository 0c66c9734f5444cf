#include "backends/onednn/kernels/quantized/quantize.h"

#include <bit>
#include <cmath>
#include <limits>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/quantized/quantize.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/quantized/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

using std::uint8_t;

// The zero point is added after rounding, or an odd one would send ties the other way.
HWY_INLINE Integers by_division(Vector x, const Quantization& by) {
  const Vector quotient = hn::Div(x, splat(by.scale));
  const Vector bounded = clamp(quotient, splat(-256), splat(256));
  const Integers quantized = hn::Add(hn::NearestInt(bounded), hn::Set(kIntegers, by.zero_point));
  const auto is_nan = hn::RebindMask(kIntegers, hn::IsNaN(quotient));
  return hn::ShiftLeft<16>(hn::IfThenElse(is_nan, hn::Set(kIntegers, by.flip), quantized));
}

void quantize_floats(Rows<const float> from, int64_t rows, int64_t columns, const Quantization& shared,
                     Rows<uint8_t> to) {
  const Quantization by = shared;  // A copy, which stores cannot be taken to change.
  if (from.stride == columns && to.stride == columns) columns *= std::exchange(rows, 1);
  // The reciprocal, the multiply-add, the conversion and the true quotient are each off by up to one unit.
  constexpr int kMargin = 5;
  const float reciprocal = 0x1p16F / by.scale;
  const Vector multiplier =
      splat(std::isnormal(reciprocal) ? reciprocal : std::numeric_limits<float>::quiet_NaN());
  const Vector offset = splat(static_cast<float>((by.zero_point << 16) + (1 << 15) + kMargin));
  const Integers band = hn::Set(kIntegers, 2 * kMargin);
  const auto to_bytes = [&](Vector x, Vector y) HWY_ATTR {
    Integers first = estimate(x, multiplier, offset), second = estimate(y, multiplier, offset);
    if (is_near_tie(first, band, second, band)) [[unlikely]] {
      first = by_division(x, by);
      second = by_division(y, by);
    }
    return hn::Xor(whole_parts(first, second), hn::Set(kPairOfBytes, by.flip));
  };
  for (int64_t row = 0; row < rows; ++row) {
    const float* x = from.row(row);
    int64_t at = 0;
    for (; at + 2 * kLanes <= columns; at += 2 * kLanes)
      hn::StoreU(to_bytes(load(x + at), load(x + at + kLanes)), kPairOfBytes, to.row(row) + at);
    if (const int64_t left = columns - at; left > 0) {
      const Vector second = left > kLanes ? hn::LoadN(kTag, x + at + kLanes, left - kLanes) : splat(0);
      store_some(to_bytes(hn::LoadN(kTag, x + at, left), second), to.row(row) + at, left);
    }
  }
}

constexpr hn::Rebind<uint8_t, decltype(kTag)> kBytes;

// With some bits above it, a byte is the float 2^23 + byte.
HWY_INLINE Vector dequantized(hn::Vec<decltype(kBytes)> bytes, const Quantization& by) {
  const Vector shifted =
      hn::BitCast(kTag, hn::Xor(hn::PromoteTo(kIntegers, bytes), hn::Set(kIntegers, 0x4B000000 | by.flip)));
  return hn::Mul(hn::Sub(shifted, splat(0x1p23F + static_cast<float>(by.zero_point))), splat(by.scale));
}

// Scales in simple ratios make many ties, so this always divides.
template <bool Multiplies>
HWY_NOINLINE HWY_FLATTEN void combine_runs(const QuantizedRun a, const QuantizedRun b, int64_t count,
                                           const Quantization by, uint8_t* to) {
  // Adding it rounds to an integer, which is then in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const Integers origin = hn::Set(kIntegers, std::bit_cast<std::int32_t>(kRounder) - by.zero_point);
  const auto level = [&](int64_t at, int64_t lanes) HWY_ATTR {
    const Vector x = dequantized(hn::LoadN(kBytes, a.data + at, lanes), a.by),
                 y = dequantized(hn::LoadN(kBytes, b.data + at, lanes), b.by);
    const Vector quotient = hn::Div(Multiplies ? hn::Mul(x, y) : hn::Add(x, y), splat(by.scale));
    return hn::Sub(hn::BitCast(kIntegers, hn::Add(quotient, splat(kRounder))), origin);
  };
  constexpr hn::ScalableTag<std::int16_t> kHalves;
  constexpr hn::ScalableTag<uint8_t> kAllBytes;
  const auto two_vectors = [&](int64_t at) HWY_ATTR {
    return hn::OrderedDemote2To(kHalves, level(at, kLanes), level(at + kLanes, kLanes));
  };
  int64_t at = 0;
  for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
    const auto bytes = hn::OrderedDemote2To(kAllBytes, two_vectors(at), two_vectors(at + 2 * kLanes));
    hn::StoreU(hn::Xor(bytes, hn::Set(kAllBytes, by.flip)), kAllBytes, to + at);
  }
  for (; at < count; at += kLanes) {
    const int64_t lanes = std::min<int64_t>(kLanes, count - at);
    hn::StoreN(hn::Xor(hn::DemoteTo(kBytes, level(at, lanes)), hn::Set(kBytes, by.flip)), kBytes, to + at,
               lanes);
  }
}

void combine(bool multiplies, const QuantizedRun& a, const QuantizedRun& b, int64_t count,
             const Quantization& by, uint8_t* to) {
  (multiplies ? combine_runs<true> : combine_runs<false>)(a, b, count, by, to);
}

void dequantize_bytes(Rows<const uint8_t> from, int64_t rows, int64_t columns, const Quantization& shared,
                      Rows<float> to) {
  const Quantization by = shared;
  if (from.stride == columns && to.stride == columns) columns *= std::exchange(rows, 1);
  const auto to_floats = [&](hn::Vec<decltype(kBytes)> bytes) HWY_ATTR { return dequantized(bytes, by); };
  for (int64_t row = 0; row < rows; ++row) {
    int64_t at = 0;
    for (; at + kLanes <= columns; at += kLanes)
      store(to_floats(hn::LoadU(kBytes, from.row(row) + at)), to.row(row) + at);
    if (const int64_t left = columns - at; left > 0)
      hn::StoreN(to_floats(hn::LoadN(kBytes, from.row(row) + at, left)), kTag, to.row(row) + at, left);
  }
}

void dequantize_integers(const std::int32_t* from, int64_t count, float scale, float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i] * double{scale});
}

std::pair<float, float> range_of(const float* from, int64_t count) {
  Vector low = splat(0), high = splat(0);
  auto has_nan = hn::IsNaN(low);
  const auto include = [&](Vector x, Vector y) HWY_ATTR {
    low = hn::Min(low, hn::Min(x, y));
    high = hn::Max(high, hn::Max(x, y));
    has_nan = hn::Or(has_nan, hn::IsEitherNaN(x, y));
  };
  int64_t at = 0;
  for (; at + 2 * kLanes <= count; at += 2 * kLanes) include(load(from + at), load(from + at + kLanes));
  for (; at < count; at += kLanes) include(hn::LoadN(kTag, from + at, count - at), splat(0));
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (!hn::AllFalse(kTag, has_nan)) return {kNan, kNan};
  return {hn::ReduceMin(kTag, low), hn::ReduceMax(kTag, high)};
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void quantize(Rows<const float> from, int64_t rows, int64_t columns, const Quantization& by,
              Rows<std::uint8_t> to) {
  static const auto kernel = SARDONYX_DISPATCH(quantize_floats);
  kernel(from, rows, columns, by, to);
}

void dequantize(Rows<const std::uint8_t> from, int64_t rows, int64_t columns, const Quantization& by,
                Rows<float> to) {
  static const auto kernel = SARDONYX_DISPATCH(dequantize_bytes);
  kernel(from, rows, columns, by, to);
}

void combine_bytes(bool multiplies, const QuantizedRun& a, const QuantizedRun& b, int64_t count,
                   const Quantization& by, std::uint8_t* to) {
  static const auto kernel = SARDONYX_DISPATCH(combine);
  kernel(multiplies, a, b, count, by, to);
}

void dequantize(const std::int32_t* from, int64_t count, float scale, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(dequantize_integers);
  kernel(from, count, scale, to);
}

std::pair<float, float> find_range(const float* from, int64_t count) {
  static const auto kernel = SARDONYX_DISPATCH(range_of);
  return kernel(from, count);
}

}  // namespace sardonyx::onednn::simd
#endif
