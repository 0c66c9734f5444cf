// The right operand of a product of floats, in any of the forms in which it may be packed.
//
// Weights of fewer bits stay so. One or two rows are multiplied by them directly. For more, a part of a panel
// at a time is expanded into the cache, for the microkernel of float32 or of bfloat16.
#pragma once

#include <variant>

#include "backends/onednn/kernels/gemm/narrow_microkernel.h"
#include "backends/onednn/kernels/gemm/nbits_microkernel.h"
#include "backends/onednn/kernels/gemm/packing_gemm.h"

namespace sardonyx::onednn {

/// In `panels_for<simd::BFloat16Gemm>`.
struct RoundedPanels {
  const std::uint16_t* data;
};

/// Fills those, on all threads. `low_halves` is as in `simd::round_panel`.
void round_matrix(const StoredMatrix<float>& from, int64_t k, int64_t n, std::uint16_t* to,
                  std::uint16_t* low_halves = nullptr);

struct FloatProduct {
  simd::Rows<const float> a;
  int64_t m;
  simd::Rows<float> c;
  simd::TileEpilogue epilogue;

  FloatProduct part(const Block& block) const {
    return {a.from(block.row), block.rows, c.from(block.row, block.column),
            epilogue.from(block.row, block.column)};
  }
};

struct Weights {
  /// The compressed forms describe the first panel.
  std::variant<const float*, RoundedPanels, simd::NarrowPanel, simd::BitPanel> form;
  Panels panels;

  // What a product may do.
  /// Pass over the zeros of A, which takes finite floats.
  bool skips_zeros = false;
  /// `RoundedPanels` always do.
  bool may_round_to_bfloat16 = false;
  // As in nbits_gemm.h.
  bool may_round_to_int8 = false;
  bool takes_three_terms = false;

  // What one of `m` rows does.
  bool rounds_to_bfloat16(int64_t m) const;
  bool rounds_to_int8(int64_t m) const;

  // On all threads, unless called from one of them. `on_block` gets each part of the result as it is
  // finished.
  void multiply(const FloatProduct& product, FunctionRef<void(const Block&)> on_block) const;
  void multiply(const FloatProduct& product) const {
    multiply(product, [](const Block&) {});
  }
  /// In bfloat16. `(first row, rows, to)` writes the K elements of each row, in place of `product.a`.
  void multiply(FunctionRef<void(int64_t, int64_t, simd::Rows<std::uint16_t>)> round_a,
                const FloatProduct& product, FunctionRef<void(const Block&)> on_block) const;

  /// In float32, on this thread. The product's result and epilogue start at the panel.
  void multiply_panel(const FloatProduct& product, int64_t panel) const;
};

}  // namespace sardonyx::onednn
