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

constexpr hn::RebindToSigned<decltype(kTag)> kSums;
constexpr hn::Repartition<std::int16_t, decltype(kTag)> kLevels;

// The vectors are of floats in name only, until they are converted.
struct IntegerTerms {
  static constexpr int tile_rows(int /*vectors*/) { return kTileRows; }

  static HWY_INLINE Vector add(Vector a, Vector b) {
    return hn::BitCast(kTag, hn::Add(hn::BitCast(kSums, a), hn::BitCast(kSums, b)));
  }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
    return add(
        hn::BitCast(kTag, hn::WidenMulPairwiseAdd(kSums, hn::BitCast(kLevels, a), hn::BitCast(kLevels, b))),
        sum);
  }

  template <int Rows, int Vectors, class Lanes>
  static HWY_INLINE void convert(Vector (&sums)[Rows][Vectors], const TileEpilogue& finish, Lanes last) {
    if (finish.scales == nullptr) return;
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      const float* scales = finish.scales + v * kLanes;
      sums[r][v] = hn::Mul(hn::ConvertTo(kTag, hn::BitCast(kSums, sums[r][v])),
                           v == Vectors - 1 ? last.load(scales) : load(scales));
    });
  }
};

void multiply_integers(const PanelProduct& product) { multiply_at_width<IntegerTerms>(product); }

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void multiply_integer_panel(const PanelProduct& product) {
  static const auto kernel = SARDONYX_DISPATCH(multiply_integers);
  kernel(product);
}

}  // namespace sardonyx::onednn::simd
#endif
