#include "backends/onednn/kernels/attention/rows.h"

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/attention/rows.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// Without F16C the vector forms do not keep infinities and NaN.
constexpr bool kConvertsVectors = HWY_TARGET <= HWY_AVX2;

template <class Half>
void widen_halves(const Half* from, int64_t count, float* to) {
  int64_t at = 0;
  for (; kConvertsVectors && at + kLanes <= count; at += kLanes)
    store(hn::PromoteTo(kTag, hn::LoadU(hn::Rebind<Half, decltype(kTag)>(), from + at)), to + at);
  for (; at < count; ++at) to[at] = hwy::ConvertScalarTo<float>(from[at]);
}

template <class Half>
void narrow_halves(const float* from, int64_t count, Half* to) {
  constexpr hn::Rebind<Half, decltype(kTag)> kHalves;
  int64_t at = 0;
  for (; kConvertsVectors && at + kLanes <= count; at += kLanes)
    hn::StoreU(hn::DemoteTo(kHalves, load(from + at)), kHalves, to + at);
  for (; at < count; ++at) to[at] = hwy::ConvertScalarTo<Half>(from[at]);
}

void read(ElementType type, const std::byte* from, int64_t count, float* to) {
  if (type == ElementType::Float16)
    return widen_halves(reinterpret_cast<const hwy::float16_t*>(from), count, to);
  if (type == ElementType::BFloat16)
    return widen_halves(reinterpret_cast<const hwy::bfloat16_t*>(from), count, to);
  std::copy_n(reinterpret_cast<const float*>(from), count, to);
}

void write(const float* from, int64_t count, ElementType type, std::byte* to) {
  if (type == ElementType::Float16) return narrow_halves(from, count, reinterpret_cast<hwy::float16_t*>(to));
  if (type == ElementType::BFloat16)
    return narrow_halves(from, count, reinterpret_cast<hwy::bfloat16_t*>(to));
  std::copy_n(from, count, reinterpret_cast<float*>(to));
}

void rotate(float* row, const float* cosines, const float* sines, int64_t pairs, bool interleaved) {
  if (interleaved) {
    for (int64_t i = 0; i < pairs; ++i) {
      const float a = row[2 * i], b = row[2 * i + 1];
      row[2 * i] = cosines[i] * a - sines[i] * b;
      row[2 * i + 1] = sines[i] * a + cosines[i] * b;
    }
    return;
  }
  for_each_vector(pairs, [&](int64_t at, auto lanes) HWY_ATTR {
    const Vector a = lanes.load(row + at), b = lanes.load(row + pairs + at);
    const Vector cosine = lanes.load(cosines + at), sine = lanes.load(sines + at);
    lanes.store(hn::NegMulAdd(sine, b, hn::Mul(cosine, a)), row + at);
    lanes.store(hn::MulAdd(sine, a, hn::Mul(cosine, b)), row + pairs + at);
  });
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void read_floats(ElementType type, const std::byte* from, int64_t count, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(read);
  kernel(type, from, count, to);
}

void write_floats(const float* from, int64_t count, ElementType type, std::byte* to) {
  static const auto kernel = SARDONYX_DISPATCH(write);
  kernel(from, count, type, to);
}

void rotate_pairs(float* row, const float* cosines, const float* sines, int64_t pairs, bool interleaved) {
  static const auto kernel = SARDONYX_DISPATCH(rotate);
  kernel(row, cosines, sines, pairs, interleaved);
}

}  // namespace sardonyx::onednn::simd
#endif
