// Each kernel in this folder is written once, compiled by Highway for AVX-512, AVX2 and plain x86-64, and
// picked at run time. Its file includes this header before any of Highway's.
#pragma once

// Further targets would add to the build time and change nothing in these kernels.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)

#include <type_traits>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

template <class Function>
Function* pick(std::type_identity_t<Function>* avx512, std::type_identity_t<Function>* avx2,
               Function* baseline) {
  if (target() == Target::Avx512 && avx512 != nullptr) return avx512;
  return target() != Target::Baseline && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace sardonyx::onednn::simd

// Highway's own dispatch is steered by a global that the host program may be using too.
#define SARDONYX_DISPATCH(name) pick(HWY_CHOOSE_AVX3(name), HWY_CHOOSE_AVX2(name), &HWY_STATIC_DISPATCH(name))
