#include "backends/onednn/kernels/gemm/panels.h"

#include "backends/onednn/kernels/tensor/movement.h"

namespace sardonyx::onednn {
namespace {

// So many rows at a time, so that the source is read nearly in order.
constexpr int64_t kBand = 8;

int64_t choose_width(int64_t n) {
  const int64_t vectors = ceil_div(n, simd::lanes());
  return ceil_div(vectors, ceil_div(vectors, simd::max_panel_vectors())) * simd::lanes();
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

template <class T>
void read_panel(const StoredMatrix<T>& from, int64_t k, const Panels& panels, int64_t panel, T* to) {
  const int64_t first = panel * panels.width, columns = panels.columns_of(panel);
  const simd::Rows<T> rows{to, panels.stride_of(panel)};
  if (columns < rows.stride) std::fill_n(to, k * rows.stride, T());
  if (!from.is_transposed) return simd::copy_rows(from.rows.from(0, first), rows, k, columns);
  if (from.taps == 1) return simd::transpose(from.rows.from(first), rows, columns, k);
  const int64_t channels = k / from.taps;
  for (int64_t channel = 0; channel < channels; ++channel) {
    simd::transpose(from.rows.from(first, channel * from.taps), {rows.row(channel), channels * rows.stride},
                    columns, from.taps);
  }
}

template <class T>
void pack_matrix(const std::type_identity_t<StoredMatrix<T>>& from, const Panels& panels, T* packed) {
  if (!from.is_transposed) zero_padding(panels, packed);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end && from.is_transposed; ++panel)
      read_panel(from, panels.k, panels, panel, packed + panels.offset_of(panel));
    for (int64_t row = 0; row < panels.k && !from.is_transposed; row += kBand) {
      for (int64_t panel = begin; panel < end; ++panel) {
        simd::copy_rows(from.rows.from(row, panel * panels.width),
                        {packed + panels.offset_of(panel, row), panels.stride_of(panel)},
                        std::min(kBand, panels.k - row), panels.columns_of(panel));
      }
    }
  });
}

template void read_panel(const StoredMatrix<float>&, int64_t, const Panels&, int64_t, float*);
template void read_panel(const StoredMatrix<std::uint8_t>&, int64_t, const Panels&, int64_t, std::uint8_t*);
template void pack_matrix(const StoredMatrix<float>&, const Panels&, float*);
template void pack_matrix(const StoredMatrix<std::uint16_t>&, const Panels&, std::uint16_t*);
template void pack_matrix(const StoredMatrix<std::uint8_t>&, const Panels&, std::uint8_t*);

}  // namespace sardonyx::onednn
