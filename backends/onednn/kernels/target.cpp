#include "backends/onednn/kernels/target.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace sardonyx::onednn::simd {
namespace {

enum class Cap { Baseline, Avx2, Avx2Vnni, Avx512, Avx512Vnni, Avx512BFloat16, None };

Cap read_cap() {
  using enum Cap;
  constexpr std::pair<std::string_view, Cap> kNames[] = {{"SSE41", Baseline},
                                                         {"AVX", Baseline},
                                                         {"AVX2", Avx2},
                                                         {"AVX2_VNNI", Avx2Vnni},
                                                         {"AVX2_VNNI_2", Avx2Vnni},
                                                         {"AVX512_CORE", Avx512},
                                                         {"AVX512_CORE_VNNI", Avx512Vnni},
                                                         {"AVX512_CORE_BF16", Avx512BFloat16},
                                                         {"AVX512_CORE_FP16", Avx512BFloat16},
                                                         {"AVX10_1_512", Avx512BFloat16}};
  const char* variable = std::getenv("ONEDNN_MAX_CPU_ISA");
  std::string given = variable != nullptr ? variable : "";
  for (char& letter : given)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  for (const auto& [name, cap] : kNames) {
    if (given == name) return cap;
  }
  return None;
}

Cap cap() {
  static const Cap given = read_cap();
  return given;
}

// Asking Highway would also reset the targets that the host has chosen there.
Target detect_target() {
  if (cap() == Cap::Baseline || !__builtin_cpu_supports("x86-64-v3")) return Target::Baseline;
  return cap() < Cap::Avx512 || !__builtin_cpu_supports("x86-64-v4") ? Target::Avx2 : Target::Avx512;
}

bool may_use_tiles() {
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace

Target target() {
  static const Target detected = detect_target();
  return detected;
}

bool has_vnni() {
  if (target() == Target::Avx512) return cap() >= Cap::Avx512Vnni && __builtin_cpu_supports("avx512vnni");
  return target() == Target::Avx2 && cap() >= Cap::Avx2Vnni && __builtin_cpu_supports("avxvnni");
}

bool has_bfloat16() {
  return target() == Target::Avx512 && cap() >= Cap::Avx512BFloat16 && __builtin_cpu_supports("avx512bf16");
}

bool has_amx() {
  static const bool detected = cap() == Cap::None && has_vnni() && has_bfloat16() &&
                               __builtin_cpu_supports("amx-int8") && __builtin_cpu_supports("amx-bf16") &&
                               may_use_tiles();
  return detected;
}

// Intel's dot product takes longer than the two fused multiply-adds that it stands for.
bool gains_by_bfloat16() { return has_amx() || (has_bfloat16() && !__builtin_cpu_is("intel")); }

std::string kernel_name(std::string_view kernel, std::string_view extension) {
  constexpr const char* kSuffixes[] = {":sse2", ":avx2", ":avx512"};
  std::string name = std::string(kernel) + kSuffixes[static_cast<int>(target())];
  return extension.empty() ? name : name.append("_").append(extension);
}

}  // namespace sardonyx::onednn::simd
