#include "backends/onednn/kernels/dispatch.h"
#include "backends/onednn/kernels/gemm/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/bfloat16_microkernel.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/microkernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

template <bool HasInstruction>
struct BFloat16Arithmetic {
  using Record = BFloat16Gemm;
  // The plain code is only for tests, and so for a quick build.
  static constexpr int tile_rows(int /*vectors*/) { return HasInstruction ? kTileRows : 2; }

  static HWY_INLINE Vector multiply_add(const std::uint16_t* a, const std::uint16_t* b, Vector accumulators) {
    return dot_of_bfloat16<HasInstruction>(splat_group(a), hn::LoadU(kHalves, b), accumulators);
  }
};

void multiply_halves(const PanelProduct<BFloat16Gemm>& product) {
  if constexpr (HWY_TARGET <= HWY_AVX3) {
    if (has_bfloat16()) return multiply_at_width<BFloat16Arithmetic<HWY_TARGET <= HWY_AVX3>>(product);
  }
  multiply_at_width<BFloat16Arithmetic<false>>(product);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void BFloat16Gemm::multiply(const PanelProduct<BFloat16Gemm>& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_halves);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
