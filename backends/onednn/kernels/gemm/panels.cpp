#include "backends/onednn/kernels/gemm/panels.h"

#include <array>

#include "backends/onednn/kernels/tensor/movement.h"

namespace sardonyx::onednn {
namespace {

// So many rows at a time, so that the source is read nearly in order.
constexpr int64_t kBand = 8;

int64_t choose_width(int64_t n) {
  const int64_t vectors = ceil_div(n, simd::lanes());
  return ceil_div(vectors, ceil_div(vectors, simd::max_panel_vectors())) * simd::lanes();
}

/// Calls `copy(first row, first column, part of a panel, rows, columns)` for each band of each panel.
void pack_bands(const Panels& panels, float* packed,
                FunctionRef<void(int64_t, int64_t, simd::Rows<float>, int64_t, int64_t)> copy) {
  zero_padding(panels, packed);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    for (int64_t row = 0; row < panels.k; row += kBand) {
      for (int64_t panel = begin; panel < end; ++panel) {
        copy(row, panel * panels.width, {packed + panels.offset_of(panel, row), panels.stride_of(panel)},
             std::min(kBand, panels.k - row), panels.columns_of(panel));
      }
    }
  });
}

}  // namespace

Panels::Panels(int64_t k, int64_t n) : k(k), n(n), width(choose_width(n)) {}

void pack_panels(const Panels& panels, float* packed,
                 FunctionRef<void(int64_t, int64_t, simd::Rows<float>)> fill) {
  zero_padding(panels, packed);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel)
      fill(panel * panels.width, panels.columns_of(panel),
           {packed + panels.offset_of(panel), panels.stride_of(panel)});
  });
}

void pack_matrix(simd::Rows<const float> from, bool is_transposed, const Panels& panels, float* packed) {
  if (is_transposed) {
    return pack_panels(panels, packed, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
      simd::transpose(from.from(column), panel, columns, panels.k);
    });
  }
  pack_bands(panels, packed,
             [&](int64_t row, int64_t column, simd::Rows<float> to, int64_t rows, int64_t columns) {
               simd::copy_rows(from.from(row, column), to, rows, columns);
             });
}

void pack_matrix(simd::Rows<const std::uint16_t> from, ElementType type, bool is_transposed,
                 const Panels& panels, float* packed) {
  const bool is_bfloat16 = type == ElementType::BFloat16;
  if (!is_transposed) {
    return pack_bands(panels, packed,
                      [&](int64_t row, int64_t column, simd::Rows<float> to, int64_t rows, int64_t columns) {
                        simd::widen_rows(from.from(row, column), is_bfloat16, to, rows, columns);
                      });
  }
  pack_panels(panels, packed, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
    constexpr int64_t kRows = 64;
    std::array<float, simd::kWidestPanel * kRows> block;
    for (int64_t row = 0; row < panels.k; row += kRows) {
      const int64_t count = std::min(kRows, panels.k - row);
      simd::widen_rows(from.from(column, row), is_bfloat16, {block.data(), kRows}, columns, count);
      simd::transpose({block.data(), kRows}, panel.from(row), columns, count);
    }
  });
}

}  // namespace sardonyx::onednn
