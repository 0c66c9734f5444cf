#include "backends/onednn/kernels/typed/cumulative.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/typed/cumulative.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kCacheLine = 64;

/// `Width` is 1, or 0 for any number of lines.
template <class T, class Combine, int Width>
void accumulate_lines(const Accumulation how, const T* x, T* __restrict y) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  const int64_t width = Width == 1 ? 1 : how.lines;
  std::array<Total, Width == 1 ? 1 : Accumulation::kMostLines> totals;
  std::fill_n(totals.begin(), width, how.multiplies ? 1 : 0);
  for (int64_t step = 0, at = 0; step < how.steps; ++step, at += how.stride) {
    // The CPU does not foresee the jump to the next step.
    for (int64_t i = 0; Width != 1 && width != how.stride && step + 1 < how.steps && i < width;
         i += kCacheLine / sizeof(T)) {
      __builtin_prefetch(x + at + how.stride + i);
      __builtin_prefetch(y + at + how.stride + i);
    }
    if (how.exclusive) {
      for (int64_t i = 0; i < width; ++i)
        y[at + i] =
            static_cast<T>(std::exchange(totals[i], Combine()(totals[i], static_cast<Total>(x[at + i]))));
    } else {
      for (int64_t i = 0; i < width; ++i)
        y[at + i] = static_cast<T>(totals[i] = Combine()(totals[i], static_cast<Total>(x[at + i])));
    }
  }
}

template <class T>
void accumulate_any(const Accumulation& how, const T* from, T* to) {
  if (how.lines == 1)
    return (how.multiplies ? accumulate_lines<T, std::multiplies<>, 1>
                           : accumulate_lines<T, std::plus<>, 1>)(how, from, to);
  (how.multiplies ? accumulate_lines<T, std::multiplies<>, 0>
                  : accumulate_lines<T, std::plus<>, 0>)(how, from, to);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

template <class T>
void accumulate(const Accumulation& how, const T* from, T* to) {
  static const auto kernel = SARDONYX_DISPATCH(accumulate_any<T>);
  kernel(how, from, to);
}

template void accumulate(const Accumulation&, const float*, float*);
template void accumulate(const Accumulation&, const double*, double*);
template void accumulate(const Accumulation&, const std::int32_t*, std::int32_t*);
template void accumulate(const Accumulation&, const int64_t*, int64_t*);

}  // namespace sardonyx::onednn::simd
#endif
