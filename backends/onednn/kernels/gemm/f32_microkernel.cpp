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

struct Float32Arithmetic {
  using Record = Float32Gemm;
  static constexpr int tile_rows(int vectors) { return vectors == kMaxVectors ? kTileRows : 8; }

  static HWY_INLINE Vector multiply_add(const float* a, const float* b, Vector accumulators) {
    return hn::MulAdd(splat(*a), load(b), accumulators);
  }
};

void multiply_floats(const PanelProduct<Float32Gemm>& product) {
  multiply_at_width<Float32Arithmetic>(product);
}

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

void Float32Gemm::multiply(const PanelProduct<Float32Gemm>& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_floats);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
