#include "backends/onednn/kernels/target.h"

#include <cstdlib>

namespace sardonyx::onednn::simd {
namespace {

// Asking Highway would also reset the targets that the host has chosen there.
Target detect_target() {
  const char* variable = std::getenv("ONEDNN_MAX_CPU_ISA");
  std::string cap = variable != nullptr ? variable : "";
  for (char& letter : cap)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  if (cap == "SSE41" || cap == "AVX" || !__builtin_cpu_supports("x86-64-v3")) return Target::Baseline;
  return cap.starts_with("AVX2") || !__builtin_cpu_supports("x86-64-v4") ? Target::Avx2 : Target::Avx512;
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
