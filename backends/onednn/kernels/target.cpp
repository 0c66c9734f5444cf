#include "backends/onednn/kernels/target.h"

#include "backends/onednn/primitives/dnnl.h"

namespace sardonyx::onednn::simd {
namespace {

// Asking Highway would also reset the targets that the host has chosen there.
Target detect_target() {
  const auto has = [](dnnl_cpu_isa_t isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; };
  const bool has_avx2 = has(dnnl_cpu_isa_avx2) && __builtin_cpu_supports("x86-64-v3");
  if (has_avx2 && has(dnnl_cpu_isa_avx512_core)) return Target::Avx512;
  return has_avx2 ? Target::Avx2 : Target::Baseline;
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
