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

struct VnniArithmetic {
  using Record = Int8Gemm;
  static constexpr int tile_rows(int vectors) { return vectors == kMaxVectors ? kTileRows : 8; }

  static HWY_INLINE Integers multiply_add(const std::uint8_t* a, const std::int8_t* b,
                                          Integers accumulators) {
    return dot_with_vnni(splat_group(a), hn::LoadU(kSignedBytes, b), accumulators);
  }
};

struct PairwiseArithmetic {
  using Record = Int8Gemm;
  static constexpr bool kHasExcess = true;
  // It needs two registers more.
  static constexpr int tile_rows(int vectors) { return std::min((kRegisters - 3) / vectors - 1, kTileRows); }

  static HWY_INLINE Integers multiply_add(const std::uint8_t* a, const std::int8_t* b,
                                          Integers accumulators) {
    return dot_of_small_pairs(splat_group(a), hn::LoadU(kSignedBytes, b), accumulators);
  }
};

void multiply_bytes(const PanelProduct<Int8Gemm>& product) {
  if (product.excess.starts != nullptr) return multiply_at_width<PairwiseArithmetic>(product);
  multiply_at_width<VnniArithmetic>(product);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void Int8Gemm::multiply(const PanelProduct<Int8Gemm>& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_bytes);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
