#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sardonyx::onednn::simd {

using std::int64_t;

enum class Target { Baseline, Avx2, Avx512 };

/// The widest that the CPU has. ONEDNN_MAX_CPU_ISA caps it, as it does oneDNN's kernels.
Target target();

/// Floats in a vector.
int lanes();

/// "packed_product:avx512", as oneDNN names its kernels.
std::string kernel_name(std::string_view kernel);

/// The rows of a matrix, `stride` elements apart.
template <class Element>
struct Rows {
  Element* data;
  int64_t stride;

  Element* row(int64_t index) const { return data + index * stride; }
  Rows from(int64_t first_row, int64_t first_column = 0) const {
    return {row(first_row) + first_column, stride};
  }
  operator Rows<const Element>() const { return {data, stride}; }
};

}  // namespace sardonyx::onednn::simd
