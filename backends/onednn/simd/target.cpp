#include "backends/onednn/simd/target.h"

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

namespace sardonyx::onednn::simd {
namespace {

Target detect_target() {
  const auto has = [](dnnl_cpu_isa_t isa, int64_t highway_target) {
    return (dnnl_get_effective_cpu_isa() & isa) == isa && (hwy::SupportedTargets() & highway_target) != 0;
  };
  if (has(dnnl_cpu_isa_avx512_core, HWY_AVX3)) return Target::Avx512;
  return has(dnnl_cpu_isa_avx2, HWY_AVX2) ? Target::Avx2 : Target::Baseline;
}

}  // namespace

Target target() {
  static const Target detected = detect_target();
  return detected;
}

std::string kernel_name(std::string_view kernel) {
  constexpr const char* kSuffixes[] = {":sse2", ":avx2", ":avx512"};
  return std::string(kernel) + kSuffixes[static_cast<int>(target())];
}

}  // namespace sardonyx::onednn::simd
