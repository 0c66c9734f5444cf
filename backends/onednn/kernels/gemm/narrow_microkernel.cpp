#include "backends/onednn/kernels/gemm/narrow_microkernel.h"

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/narrow_microkernel.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// The weights of the vector of columns at `column`.
template <class T>
class Reader {
 public:
  HWY_INLINE Reader(const NarrowPanel& panel, int64_t column)
      : first_(reinterpret_cast<const T*>(panel.data) + column),
        width_(panel.width),
        scale_(sizeof(T) == 1 ? load(panel.scales + column) : splat(1)),
        zero_point_(sizeof(T) == 1 ? load(panel.zero_points + column) : splat(0)) {}

  HWY_INLINE Vector operator[](int64_t row) const {
    const T* from = first_ + row * width_;
    const auto stored = hn::LoadU(hn::Rebind<T, decltype(kTag)>(), from);
    if constexpr (sizeof(T) == 1) {
      return hn::Mul(hn::Sub(hn::ConvertTo(kTag, hn::PromoteTo(kIntegers, stored)), zero_point_), scale_);
    } else if constexpr (std::is_same_v<T, hwy::float16_t> && HWY_TARGET > HWY_AVX2) {
      // Without F16C the vector form does not keep infinities and NaN.
      float numbers[kLanes];
      for (int i = 0; i < kLanes; ++i) numbers[i] = hwy::F32FromF16(from[i]);
      return load(numbers);
    } else {
      return hn::PromoteTo(kTag, stored);
    }
  }

  void prefetch(int64_t row) const { __builtin_prefetch(first_ + row * width_); }

 private:
  const T* first_;
  int64_t width_;
  Vector scale_;
  Vector zero_point_;
};

template <class Body>
HWY_INLINE void with_type(ElementType type, const Body& body) {
  switch (type) {
    case ElementType::Float16: return body(hwy::float16_t{});
    case ElementType::BFloat16: return body(hwy::bfloat16_t{});
    case ElementType::Int8: return body(std::int8_t{});
    default: return body(std::uint8_t{});
  }
}

void expand(const NarrowPanel& shared, int64_t first_k, int64_t k, float* to) {
  const NarrowPanel panel = shared;  // A copy, which stores cannot be taken to change.
  with_type(panel.type, [&]<class T>(T /*type*/) HWY_ATTR {
    for (int64_t row = 0; row < k; ++row) {
      for (int64_t column = 0; column < panel.width; column += kLanes)
        store(Reader<T>(panel, column)[first_k + row], to + row * panel.width + column);
    }
  });
}

template <class T, int... Index>
HWY_INLINE void multiply_vectors(const float* row, int64_t k, const NarrowPanel& panel, float* to,
                                 std::integer_sequence<int, Index...> /*vectors*/) {
  constexpr int kVectors = sizeof...(Index);
  constexpr int64_t kRowsAhead = 16;
  const Reader<T> readers[] = {Reader<T>(panel, Index * kLanes)...};
  Vector even[kVectors], odd[kVectors];
  ((even[Index] = odd[Index] = splat(0)), ...);
  int64_t at = 0;
  for (; at + 1 < k; at += 2) {
    (readers[Index].prefetch(at + kRowsAhead + Index % 2), ...);
    ((even[Index] = hn::MulAdd(splat(row[at]), readers[Index][at], even[Index])), ...);
    ((odd[Index] = hn::MulAdd(splat(row[at + 1]), readers[Index][at + 1], odd[Index])), ...);
  }
  if (at < k) ((even[Index] = hn::MulAdd(splat(row[at]), readers[Index][at], even[Index])), ...);
  (store(hn::Add(even[Index], odd[Index]), to + Index * kLanes), ...);
}

template <class T, int Vectors = kMaxVectors>
void multiply_at_width(const float* row, int64_t k, const NarrowPanel& panel, float* to) {
  if constexpr (Vectors > 1) {
    if (panel.width < int64_t{Vectors} * kLanes) return multiply_at_width<T, Vectors - 1>(row, k, panel, to);
  }
  multiply_vectors<T>(row, k, panel, to, std::make_integer_sequence<int, Vectors>());
}

void multiply(const float* row, int64_t k, const NarrowPanel& panel, float* to) {
  with_type(panel.type, [&]<class T>(T /*type*/) HWY_ATTR { multiply_at_width<T>(row, k, panel, to); });
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void expand_panel(const NarrowPanel& panel, int64_t first_k, int64_t k, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(expand);
  kernel(panel, first_k, k, to);
}

void multiply_row(const float* row, int64_t k, const NarrowPanel& panel, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(multiply);
  kernel(row, k, panel, to);
}

}  // namespace sardonyx::onednn::simd
#endif
