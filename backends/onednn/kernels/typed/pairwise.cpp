#include "backends/onednn/kernels/typed/pairwise.h"

#include <algorithm>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/typed/pairwise.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

template <int Rows, class T>
HWY_INLINE void sum_tile(const Pairs<T> pairs, int64_t row, int64_t column, bool takes_root) {
  constexpr hn::ScalableTag<T> kNumbers;
  constexpr int64_t kWidth = hn::MaxLanes(kNumbers);
  const int64_t left = pairs.n - column, right = std::max<int64_t>(left - kWidth, 0),
                offset = std::min(left, kWidth);
  hn::Vec<decltype(kNumbers)> sums[Rows][2];
  for (auto& pair : sums) pair[0] = pair[1] = hn::Zero(kNumbers);
  for (int64_t k = 0; k < pairs.k; ++k) {
    const T* from = pairs.b + k * pairs.n + column;
    const hn::Vec<decltype(kNumbers)> b[] = {
        right > 0 ? hn::LoadU(kNumbers, from) : hn::LoadN(kNumbers, from, left),
        right >= kWidth ? hn::LoadU(kNumbers, from + kWidth) : hn::LoadN(kNumbers, from + offset, right)};
#pragma GCC unroll 8
    for (int i = 0; i < 2 * Rows; ++i) {
      const auto a = hn::Set(kNumbers, pairs.a[(row + i / 2) * pairs.k + k]),
                 difference = hn::Sub(a, b[i % 2]);
      auto& sum = sums[i / 2][i % 2];
      sum = std::is_integral_v<T> ? hn::Add(sum, hn::Mul(a, b[i % 2]))
                                  : hn::MulAdd(difference, difference, sum);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < 2 * Rows; ++i) {
    auto sum = sums[i / 2][i % 2];
    if constexpr (std::is_floating_point_v<T>) sum = takes_root ? hn::Sqrt(sum) : sum;
    store_some(sum, pairs.c + (row + i / 2) * pairs.n + column + i % 2 * offset, i % 2 == 0 ? left : right);
  }
}

/// Of products for integers, and of squared differences for floats.
template <class T>
void sum_pairs(const Pairs<T>& pairs, bool takes_root) {
  for (int64_t column = 0; column < pairs.n; column += 2 * hn::MaxLanes(hn::ScalableTag<T>())) {
    int64_t row = 0;
    for (; row + 4 <= pairs.m; row += 4) sum_tile<4>(pairs, row, column, takes_root);
    for (; row < pairs.m; ++row) sum_tile<1>(pairs, row, column, takes_root);
  }
}

void dots(const float* x, const double* weights, int64_t count, int64_t k, double* to) {
  constexpr hn::ScalableTag<double> kDoubles;
  constexpr hn::Rebind<float, decltype(kDoubles)> kFloats;
  constexpr int64_t kWidth = hn::MaxLanes(kDoubles);
  for (int64_t i = 0; i < count; ++i, weights += k) {
    const auto add_terms = [&](int64_t at, auto sum) HWY_ATTR {
      return hn::MulAdd(hn::PromoteTo(kDoubles, hn::LoadU(kFloats, x + at)),
                        hn::LoadU(kDoubles, weights + at), sum);
    };
    auto even = hn::Zero(kDoubles), odd = even;
    int64_t at = 0;
    for (; at + 2 * kWidth <= k; at += 2 * kWidth) {
      even = add_terms(at, even);
      odd = add_terms(at + kWidth, odd);
    }
    double sum = hn::ReduceSum(kDoubles, hn::Add(even, odd));
    for (; at < k; ++at) sum += x[at] * weights[at];
    to[i] = sum;
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void sum_products(const Pairs<std::int32_t>& pairs) {
  SARDONYX_DISPATCH(sum_pairs<std::int32_t>)(pairs, false);
}

void sum_products(const Pairs<int64_t>& pairs) { SARDONYX_DISPATCH(sum_pairs<int64_t>)(pairs, false); }

void sum_squared_differences(const Pairs<float>& pairs, bool takes_root) {
  SARDONYX_DISPATCH(sum_pairs<float>)(pairs, takes_root);
}

void sum_squared_differences(const Pairs<double>& pairs, bool takes_root) {
  SARDONYX_DISPATCH(sum_pairs<double>)(pairs, takes_root);
}

void dot_products(const float* x, const double* weights, int64_t count, int64_t k, double* to) {
  static const auto kernel = SARDONYX_DISPATCH(dots);
  kernel(x, weights, count, k, to);
}

}  // namespace sardonyx::onednn::simd
#endif
