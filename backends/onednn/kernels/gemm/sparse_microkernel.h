// The product of a panel with rows that are mostly zeros, as they are after a Relu. Only the other elements
// are multiplied, which gives the same accumulators as long as the panel is finite.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/onednn/kernels/gemm/microkernel.h"

namespace sardonyx::onednn::simd {

/// The elements of some rows that are not 0, row after row.
struct NonZeros {
  std::vector<float> values;
  std::vector<std::int32_t> columns;
  /// Where each row's entries end.
  std::vector<int64_t> ends;
};

/// Returns how many entries it made.
int64_t find_non_zeros(Rows<const float> from, int64_t rows, int64_t columns, NonZeros& found);

/// How many whole panels of the greatest width can be multiplied in one call.
int sparse_panels_at_once();

/// `left` stands in for `product.a`. Every multiplication reads the panel, so that should fit the
/// first-level cache. Several are `panel_stride` floats apart.
void multiply_sparse_panels(const NonZeros& left, const PanelProduct<Float32Gemm>& product,
                            int64_t panel_stride);

}  // namespace sardonyx::onednn::simd
