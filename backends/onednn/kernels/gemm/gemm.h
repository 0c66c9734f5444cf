// Products whose right operand has been rearranged into panels, as the innermost loop wants it.
//
// Unlike a oneDNN primitive, this takes any number of rows without generating code, and fetches the next
// weights from memory while it multiplies by the present ones.
#pragma once

#include "backends/onednn/kernels/gemm/microkernel.h"
#include "backends/onednn/planning/epilogue.h"

namespace sardonyx::onednn {

/// Where the elements of a packed [depth, columns] matrix are: in panels of `width` columns, one after the
/// other. The last may be narrower.
struct Panels {
  Panels(int64_t depth, int64_t columns);

  int64_t count() const { return ceil_div(columns, width); }
  int64_t columns_of(int64_t panel) const { return std::min(width, columns - panel * width); }
  /// Rounded up to whole vectors.
  int64_t stride_of(int64_t panel) const { return round_up(columns_of(panel), simd::lanes()); }
  int64_t offset_of(int64_t panel) const { return panel * width * depth; }
  int64_t floats() const { return round_up(columns, simd::lanes()) * depth; }

  int64_t depth;
  int64_t columns;
  int64_t width;
};

/// Calls `fill(first column, columns, panel)` for each panel, on all threads, and zeroes the padding.
void pack_panels(const Panels& panels, float* packed,
                 FunctionRef<void(int64_t, int64_t, simd::Rows<float>)> fill);
/// From [depth, columns], or from [columns, depth] if `is_transposed`.
void pack_matrix(simd::Rows<const float> from, bool is_transposed, const Panels& panels, float* packed);

/// A weight that is one such matrix or several in a row, each packed once and `panels.floats()` apart.
const float* packed_matrices(Planner& planner, ValueId weights, bool is_transposed, const Panels& panels);

struct PackedProduct {
  simd::Rows<const float> left;
  int64_t rows;
  const float* right;
  Panels panels;
  simd::Rows<float> result;
  simd::TileEpilogue finish;
  /// The right operand of the next product, of the same size, if that is known.
  const float* next_right = nullptr;
  /// Whether to look for zeros in `left` and pass over them. `right` must then be finite.
  bool skips_zeros = false;
  /// As `simd::multiply_integer_panel` takes them.
  bool has_integer_pairs = false;
};

/// On all threads, unless called from one of them. `on_block` gets each part of the result as it is finished.
void multiply(const PackedProduct& product, FunctionRef<void(const Block&)> on_block);
void multiply(const PackedProduct& product);

/// A node's weights in panels.
struct PackedWeights {
  const float* data;
  Panels panels;
  bool skips_zeros = false;

  /// Sets `skips_zeros` if that is exact, and likely to pay for a product with `input`.
  PackedWeights& skip_zeros_of(Planner& planner, ValueId input, ValueId weights, int64_t rows);
};

/// Computes the rows of a claim's output from `first_row` on, with their epilogue.
void multiply_into_output(const KernelCall& call, simd::Rows<const float> left, int64_t first_row,
                          int64_t rows, const PackedWeights& weights, const Epilogue& epilogue);

/// Reading weights from memory takes about as long as multiplying this many rows by them.
inline constexpr int64_t kRowsToHideReading = 48;

/// How many floats the second-level cache of a core holds.
int64_t cache_floats();

}  // namespace sardonyx::onednn
