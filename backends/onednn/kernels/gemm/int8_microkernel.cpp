#include "backends/onednn/kernels/dispatch.h"
#include "backends/onednn/kernels/gemm/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/gemm/int8_microkernel.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/microkernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

struct Int8Arithmetic {
  using Record = Int8Gemm;
  static constexpr int tile_rows(int /*vectors*/) { return kTileRows; }

  static constexpr hn::RebindToSigned<decltype(kTag)> kAccumulators{};
  static constexpr hn::Repartition<std::int16_t, decltype(kTag)> kOperands{};
  using Accumulators = hn::Vec<decltype(kAccumulators)>;

  static HWY_INLINE Accumulators multiply_add(const std::int16_t* a, const std::int16_t* b,
                                              Accumulators accumulators) {
    std::int32_t pair = 0;
    hwy::CopyBytes<sizeof pair>(a, &pair);
    const auto pairs = hn::BitCast(kOperands, hn::Set(kAccumulators, pair));
    return hn::Add(hn::WidenMulPairwiseAdd(kAccumulators, pairs, hn::LoadU(kOperands, b)), accumulators);
  }
};

void multiply_integers(const PanelProduct<Int8Gemm>& product) { multiply_at_width<Int8Arithmetic>(product); }

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void Int8Gemm::multiply(const PanelProduct<Int8Gemm>& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_integers);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
