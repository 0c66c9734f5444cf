#include "backends/onednn/kernels/dispatch.h"
#include "backends/onednn/kernels/gemm/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/typed/f64_microkernel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> kDoubles;
constexpr int64_t kDoubleLanes = kLanes / 2;

template <int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const PanelProduct<Float64Gemm>& product, int64_t row,
                                            int64_t column, int64_t stride) {
  const auto a = product.a.from(row);
  const double* b = product.b + column;
  hn::Vec<decltype(kDoubles)> sums[Rows][Vectors];
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { sums[r][v] = hn::Zero(kDoubles); });
  for (int64_t k = 0, end = product.k; k < end; ++k, b += stride) {
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      sums[r][v] =
          hn::MulAdd(hn::Set(kDoubles, a.row(r)[k]), hn::LoadU(kDoubles, b + v * kDoubleLanes), sums[r][v]);
    });
  }
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    if (const int64_t first = column + v * kDoubleLanes; first < product.n)
      store_some(sums[r][v], product.accumulators.row(row + r) + first, product.n - first);
  });
}

template <int Vectors>
void multiply_columns(const PanelProduct<Float64Gemm>& product, int64_t column, int64_t stride) {
  int64_t row = 0;
  for (; row + kTileRows <= product.m; row += kTileRows)
    multiply_tile<kTileRows, Vectors>(product, row, column, stride);
  for (; row + 2 <= product.m; row += 2) multiply_tile<2, Vectors>(product, row, column, stride);
  if (row < product.m) multiply_tile<1, Vectors>(product, row, column, stride);
}

void multiply_doubles(const PanelProduct<Float64Gemm>& product) {
  const int64_t stride = (product.n + kLanes - 1) / kLanes * kLanes;
  int64_t column = 0;
  for (; column + kMaxVectors * kDoubleLanes <= stride; column += kMaxVectors * kDoubleLanes)
    multiply_columns<kMaxVectors>(product, column, stride);
  if (column < stride) multiply_columns<2>(product, column, stride);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void Float64Gemm::multiply(const PanelProduct<Float64Gemm>& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_doubles);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
