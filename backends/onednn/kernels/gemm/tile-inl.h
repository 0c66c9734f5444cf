// A tile of a product's accumulators, held in registers. Included once for each target.
#if defined(SARDONYX_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_TILE_INL_H
#undef SARDONYX_TILE_INL_H
#else
#define SARDONYX_TILE_INL_H
#endif

#include "backends/onednn/kernels/gemm/microkernel.h"
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 ? 32 : 16;
// The accumulators, one row of the panel and one broadcast number have to fit in the registers.
inline constexpr int kMaxVectors = (kRegisters - 1) / (kTileRows + 1);
static_assert(kMaxVectors * kLanes <= kWidestPanel);

template <int Rows, int Vectors, class Body>
HWY_INLINE void for_each_accumulator(const Body& body) {
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (int vector = 0; vector < Vectors; ++vector) body(row, vector);
  }
}

// `last` are the lanes of the panel's last vector.
template <int Rows, int Vectors, class Lanes>
HWY_INLINE void store_tile(Vector (&accumulators)[Rows][Vectors], const TileEpilogue epilogue,
                           simd::Rows<float> result, Lanes last) {
  const auto read = [&](const float* row, int v) HWY_ATTR {
    return v == Vectors - 1 ? last.load(row + v * kLanes) : load(row + v * kLanes);
  };
  if (epilogue.bias != nullptr) {
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      accumulators[r][v] = hn::Add(accumulators[r][v], read(epilogue.bias, v));
    });
  }
  if (epilogue.residual.data != nullptr) {
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      accumulators[r][v] = hn::Add(accumulators[r][v], read(epilogue.residual.row(r), v));
    });
  }
  if (epilogue.clamps()) {
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      accumulators[r][v] = clamp(accumulators[r][v], splat(epilogue.low), splat(epilogue.high));
    });
  }
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    float* target = result.row(r) + v * kLanes;
    v == Vectors - 1 ? last.store(accumulators[r][v], target) : store(accumulators[r][v], target);
  });
}

}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
