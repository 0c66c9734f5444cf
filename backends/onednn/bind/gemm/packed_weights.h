// Products with a node's float32 weights.
#pragma once

#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/planning/epilogue.h"

namespace sardonyx::onednn {

/// A weight that is one [K, N] matrix or several in a row, each packed once and `panels.size()` apart.
const float* packed_matrices(Planner& planner, ValueId weights, bool is_transposed, const Panels& panels);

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

}  // namespace sardonyx::onednn
