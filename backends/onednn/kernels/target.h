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

// Instructions beyond the target's own, under the same cap.
/// Dot products of bytes.
bool has_vnni();
/// Dot products of bfloat16, and rounding to it.
bool has_bfloat16();
/// Products of tiles, of both those types. The first call asks Linux to let the process use them.
bool has_amx();
/// Whether a product is faster in bfloat16 than in float32.
bool gains_by_bfloat16();

/// "packed_product:avx512", as oneDNN names its kernels. An `extension` makes it "avx512_vnni".
std::string kernel_name(std::string_view kernel, std::string_view extension = {});

/// The rows of a matrix, `stride` elements apart.
template <class Element>
struct Rows {
  Element* data;
  int64_t stride;

  Element* row(int64_t index) const { return data + index * stride; }
  Rows from(int64_t first_row, int64_t first_column = 0) const {
    return {row(first_row) + first_column, stride};
  }
  /// The same memory, as elements that are no larger.
  template <class Other>
  Rows<Other> as() const {
    return {reinterpret_cast<Other*>(data), stride * static_cast<int64_t>(sizeof(Element) / sizeof(Other))};
  }
  operator Rows<const Element>() const { return {data, stride}; }
};

}  // namespace sardonyx::onednn::simd
