// B, rearranged as the microkernels read it.
#pragma once

#include <algorithm>

#include "backends/onednn/kernels/gemm/microkernel.h"
#include "core/function_ref.h"
#include "core/shape.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

/// Where the elements of a packed [K, N] matrix are: in panels of `width` columns, one after the other. The
/// last may be narrower.
struct Panels {
  /// `k` must be whole groups.
  Panels(int64_t k, int64_t n);

  int64_t count() const { return ceil_div(n, width); }
  int64_t columns_of(int64_t panel) const { return std::min(width, n - panel * width); }
  /// Rounded up to whole vectors.
  int64_t stride_of(int64_t panel) const { return round_up(columns_of(panel), simd::lanes()); }
  /// `row` must start a group.
  int64_t offset_of(int64_t panel, int64_t row = 0) const {
    return panel * width * k + row * stride_of(panel);
  }
  /// In elements.
  int64_t size() const { return round_up(n, simd::lanes()) * k; }

  int64_t k;
  int64_t n;
  int64_t width;
};

/// For any record: calls `visit(row, column, offset)` for each element of the matrix, on all threads.
template <class Record, class Visitor>
void for_each_packed(const Panels& panels, const Visitor& visit) {
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t first = panel * panels.width, columns = panels.columns_of(panel);
      for (int64_t row = 0; row < panels.k; ++row) {
        const int64_t offset = panels.offset_of(panel, row - row % Record::kGroup) + row % Record::kGroup;
        for (int64_t i = 0; i < columns; ++i) visit(row, first + i, offset + i * Record::kGroup);
      }
    }
  });
}

/// No result is made from the columns past N, but a subnormal there would slow the multiplications down.
template <class B>
void zero_padding(const Panels& panels, B* packed) {
  if (panels.n % simd::lanes() != 0)
    std::fill(packed + panels.offset_of(panels.count() - 1), packed + panels.size(), B());
}

/// For any record: packs the matrix of `element(row, column)`.
template <class Record, class Element>
void pack_elements(const Panels& panels, typename Record::B* packed, const Element& element) {
  zero_padding(panels, packed);
  for_each_packed<Record>(
      panels, [&](int64_t row, int64_t column, int64_t offset) { packed[offset] = element(row, column); });
}

/// How a [K, N] matrix is stored.
template <class T>
struct StoredMatrix {
  simd::Rows<const T> rows;
  /// As [N, K].
  bool is_transposed = false;
  /// Of a convolution's kernels, which are [N, channels, taps] while K runs over the taps, and within each
  /// over the channels.
  int64_t taps = 1;

  int64_t offset_of(int64_t row, int64_t column, int64_t k) const {
    if (!is_transposed) return row * rows.stride + column;
    return column * rows.stride + row % (k / taps) * taps + row / (k / taps);
  }
};

// Faster ways for groups of 1, with elements of 1, 2 or 4 bytes.

/// Copies the `k` rows of one panel.
template <class T>
void read_panel(const StoredMatrix<T>& from, int64_t k, const Panels& panels, int64_t panel, T* to);

/// On all threads.
template <class T>
void pack_matrix(const std::type_identity_t<StoredMatrix<T>>& from, const Panels& panels, T* packed);

/// Calls `fill(first column, columns, panel)` for each panel, on all threads.
void pack_panels(const Panels& panels, float* packed,
                 FunctionRef<void(int64_t, int64_t, simd::Rows<float>)> fill);

}  // namespace sardonyx::onednn
