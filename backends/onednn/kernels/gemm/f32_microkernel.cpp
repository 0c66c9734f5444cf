#include "backends/onednn/kernels/dispatch.h"
#include "backends/onednn/kernels/gemm/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/f32_microkernel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/microkernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

struct FloatTerms {
  static constexpr int tile_rows(int vectors) { return vectors == kMaxVectors ? kTileRows : 8; }

  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) { return hn::MulAdd(a, b, sum); }

  template <class Sums, class Lanes>
  static HWY_INLINE void convert(Sums& /*sums*/, const TileEpilogue& /*finish*/, Lanes /*last*/) {}
};

void multiply(const PanelProduct& product) { multiply_at_width<FloatTerms>(product); }

int vector_lanes() { return kLanes; }
int panel_vectors() { return kMaxVectors; }

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

int lanes() {
  static const int count = SARDONYX_DISPATCH(vector_lanes)();
  return count;
}

int max_panel_vectors() { return SARDONYX_DISPATCH(panel_vectors)(); }

void multiply_panel(const PanelProduct& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
