#include "backends/onednn/kernels/dispatch.h"
#include "backends/onednn/kernels/gemm/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/int16_microkernel.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/microkernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

struct Int16Arithmetic {
  using Record = Int16Gemm;
  static constexpr int tile_rows(int /*vectors*/) { return kTileRows; }

  static HWY_INLINE Integers multiply_add(const std::int16_t* a, const std::int16_t* b,
                                          Integers accumulators) {
    return hn::Add(hn::WidenMulPairwiseAdd(kIntegers, splat_group(a), hn::LoadU(kShorts, b)), accumulators);
  }
};

void multiply_shorts(const PanelProduct<Int16Gemm>& product) { multiply_at_width<Int16Arithmetic>(product); }

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void Int16Gemm::multiply(const PanelProduct<Int16Gemm>& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_shorts);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
