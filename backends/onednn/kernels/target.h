#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sardonyx::onednn::simd {

using std::int64_t;

enum class Target { Baseline, Avx2, Avx512 };

/// The widest that the CPU has and oneDNN uses, so that ONEDNN_MAX_CPU_ISA caps our kernels too.
Target target();

/// Floats in a vector.
int lanes();

/// "packed_product:avx512", as oneDNN names its kernels.
std::string kernel_name(std::string_view kernel);

/// Rows of floats, `stride` apart.
template <class Float>
struct Rows {
  Float* data;
  int64_t stride;

  Float* row(int64_t index) const { return data + index * stride; }
  Rows from(int64_t first_row, int64_t first_column = 0) const {
    return {row(first_row) + first_column, stride};
  }
  operator Rows<const Float>() const { return {data, stride}; }
};

}  // namespace sardonyx::onednn::simd
