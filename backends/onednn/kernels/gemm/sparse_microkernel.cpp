#include "backends/onednn/kernels/gemm/sparse_microkernel.h"

#include <algorithm>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/sparse_microkernel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

// Entries are taken this many at a time, into separate accumulators that need not wait for each other.
constexpr int kAtOnce = 2;

// Each entry costs two loads of its own, which this many vectors share.
constexpr int kVectorsAtOnce = 4;

int64_t find(Rows<const float> from, int64_t rows, int64_t columns, NonZeros& found) {
  const hn::RebindToSigned<decltype(kTag)> integers;
  float* values = found.values.data();
  std::int32_t* places = found.columns.data();
  int64_t count = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector x = lanes.load(from.row(row) + at);
      const auto kept = hn::Not(hn::Eq(x, hn::Zero(kTag)));  // NaN too.
      store(hn::Compress(x, kept), values + count);
      hn::StoreU(hn::Compress(hn::Iota(integers, at), hn::RebindMask(integers, kept)), integers,
                 places + count);
      count += static_cast<int64_t>(hn::CountTrue(kTag, kept));
    });
    values[count] = 0;
    places[count] = 0;
    found.ends[row] = count += count % kAtOnce;
  }
  return count;
}

template <int Vectors, class Lanes>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(const NonZeros& left, const PanelProduct<Float32Gemm>& shared,
                                            int64_t panel_stride, Lanes last) {
  constexpr int kPanelVectors = std::min(Vectors, kMaxVectors);
  const PanelProduct<Float32Gemm> product = shared;  // A copy, which stores cannot be taken to change.
  const float* values = left.values.data();
  const std::int32_t* places = left.columns.data();
  const int64_t steps = std::max<int64_t>(left.ends[product.m - 1] / kAtOnce, 1);
  const int64_t step = std::min<int64_t>((product.prefetch_bytes + steps - 1) / steps, 64);
  const auto* prefetch = static_cast<const char*>(product.prefetch);

  for (int64_t row = 0, entry = 0; row < product.m; ++row) {
    Vector accumulators[kAtOnce][Vectors];
    for_each_accumulator<kAtOnce, Vectors>([&](int i, int v)
                                               HWY_ATTR { accumulators[i][v] = hn::Zero(kTag); });
    for (const int64_t end = left.ends[row]; entry < end; entry += kAtOnce, prefetch += step) {
      for (int panel = 0; panel < Vectors / kPanelVectors; ++panel)
        __builtin_prefetch(prefetch + panel * panel_stride * sizeof(float), 0, 2);
      for_each_accumulator<kAtOnce, Vectors>([&](int i, int v) HWY_ATTR {
        const float* weights = product.b + v / kPanelVectors * panel_stride +
                               int64_t{places[entry + i]} * kPanelVectors * kLanes;
        accumulators[i][v] = hn::MulAdd(splat(values[entry + i]), load(weights + v % kPanelVectors * kLanes),
                                        accumulators[i][v]);
      });
    }
    Vector total[1][Vectors];
    for_each_accumulator<1, Vectors>(
        [&](int /*row*/, int v) HWY_ATTR { total[0][v] = hn::Add(accumulators[0][v], accumulators[1][v]); });
    store_tile(total, product.epilogue.from(row, 0), product.c.from(row), last);
  }
}

template <int Vectors = kMaxVectors>
void multiply_at_width(const NonZeros& left, const PanelProduct<Float32Gemm>& product) {
  if constexpr (Vectors > 1) {
    if (product.n <= (Vectors - 1) * kLanes) return multiply_at_width<Vectors - 1>(left, product);
  }
  if (product.n == Vectors * kLanes) return multiply_rows<Vectors>(left, product, 0, AllLanes{});
  multiply_rows<Vectors>(left, product, 0, FirstLanes{static_cast<std::size_t>(product.n % kLanes)});
}

void multiply_sparse(const NonZeros& left, const PanelProduct<Float32Gemm>& product, int64_t panel_stride) {
  if (product.n <= int64_t{kMaxVectors} * kLanes) return multiply_at_width(left, product);
  multiply_rows<kVectorsAtOnce>(left, product, panel_stride, AllLanes{});
}

int panels_at_once() { return kVectorsAtOnce / kMaxVectors; }

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

int64_t find_non_zeros(Rows<const float> from, int64_t rows, int64_t columns, NonZeros& found) {
  static const auto kernel = SARDONYX_DISPATCH(find);
  // A row may get one entry of padding, and the last vector is stored whole.
  const std::size_t capacity = std::max<std::size_t>(rows * (columns + 1) + lanes(), found.values.size());
  found.values.resize(capacity);
  found.columns.resize(capacity);
  found.ends.resize(rows);
  return kernel(from, rows, columns, found);
}

int sparse_panels_at_once() {
  static const int count = SARDONYX_DISPATCH(panels_at_once)();
  return count;
}

void multiply_sparse_panels(const NonZeros& left, const PanelProduct<Float32Gemm>& product,
                            int64_t panel_stride) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_sparse);
  kernel(left, product, panel_stride);
}

}  // namespace sardonyx::onednn::simd
#endif
