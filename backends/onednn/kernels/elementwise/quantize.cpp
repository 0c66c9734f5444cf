#include "backends/onednn/kernels/elementwise/quantize.h"

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/elementwise/quantize.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// The zero point is added after rounding, or an odd one would send ties the other way. NaN becomes 0.
template <class Tag>
HWY_INLINE hn::Vec<Tag> nearest_quantized(Tag tag, hn::Vec<Tag> quotient, ByteQuantization quantization) {
  const auto quantized = hn::Add(hn::Round(quotient), hn::Set(tag, quantization.zero_point));
  return hn::IfThenZeroElse(hn::IsNaN(quotient), hn::Clamp(quantized, hn::Set(tag, quantization.lowest()),
                                                           hn::Set(tag, quantization.highest())));
}

template <class Tag, class T>
HWY_INLINE void store_up_to(int64_t capacity, hn::Vec<Tag> value, Tag tag, T* to) {
  capacity >= kLanes ? hn::StoreU(value, tag, to) : hn::StoreN(value, tag, to, capacity);
}

void quantize_floats(const float* from, int64_t count, float scale, ByteQuantization quantization,
                     std::byte* to) {
  const hn::Rebind<std::uint8_t, decltype(kTag)> bytes;
  for_each_vector(count, [&](int64_t at, auto lanes) HWY_ATTR {
    const auto quantized =
        hn::NearestInt(nearest_quantized(kTag, hn::Div(lanes.load(from + at), splat(scale)), quantization));
    store_up_to(count - at,
                hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<decltype(kTag)>(), quantized)), bytes,
                reinterpret_cast<std::uint8_t*>(to + at));
  });
}

void dequantize_bytes(const std::byte* HWY_RESTRICT from, int64_t count, float scale,
                      ByteQuantization quantization, float* HWY_RESTRICT to) {
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(quantization.centred(from[i])) * scale;
}

void centre_bytes(const std::byte* HWY_RESTRICT from, int64_t count, ByteQuantization quantization,
                  std::int16_t* HWY_RESTRICT to) {
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<std::int16_t>(quantization.centred(from[i]));
}

void recover(const float* from, int64_t count, float scale, std::int16_t* to) {
  const hn::Rebind<std::int16_t, decltype(kTag)> shorts;
  const Vector factor = splat(1 / scale);
  for_each_vector(count, [&](int64_t at, auto lanes) HWY_ATTR {
    store_up_to(count - at, hn::DemoteTo(shorts, hn::NearestInt(hn::Mul(lanes.load(from + at), factor))),
                shorts, to + at);
  });
}

void requantize_sums(std::int32_t* sums, int64_t count, const Requantization& by) {
  const hn::ScalableTag<double> doubles;
  const hn::Rebind<std::int32_t, decltype(doubles)> integers;
  for (int64_t at = 0; at < count; at += kLanes / 2) {
    const auto left = static_cast<std::size_t>(count - at);
    const auto sum = hn::Add(hn::PromoteTo(doubles, hn::LoadN(integers, sums + at, left)),
                             hn::LoadN(doubles, by.bias + at, left));
    const auto real = hn::Mul(hn::Mul(sum, hn::Set(doubles, by.input_scale)),
                              hn::LoadN(doubles, by.weight_scales + at, left));
    const auto quantized =
        nearest_quantized(doubles, hn::Div(real, hn::Set(doubles, by.output_scale)), by.quantization);
    hn::StoreN(hn::DemoteTo(integers, quantized), integers, sums + at, left);
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void quantize(const float* from, int64_t count, float scale, ByteQuantization quantization, std::byte* to) {
  static const auto kernel = SARDONYX_DISPATCH(quantize_floats);
  kernel(from, count, scale, quantization, to);
}

void dequantize(const std::byte* from, int64_t count, float scale, ByteQuantization quantization, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(dequantize_bytes);
  kernel(from, count, scale, quantization, to);
}

void centre(const std::byte* from, int64_t count, ByteQuantization quantization, std::int16_t* to) {
  static const auto kernel = SARDONYX_DISPATCH(centre_bytes);
  kernel(from, count, quantization, to);
}

void recover_quantized(const float* from, int64_t count, float scale, std::int16_t* to) {
  static const auto kernel = SARDONYX_DISPATCH(recover);
  kernel(from, count, scale, to);
}

void requantize(std::int32_t* sums, int64_t count, const Requantization& by) {
  static const auto kernel = SARDONYX_DISPATCH(requantize_sums);
  kernel(sums, count, by);
}

}  // namespace sardonyx::onednn::simd
#endif
