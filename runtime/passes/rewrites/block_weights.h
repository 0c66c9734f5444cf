// Weights in any block format, as MatMulNBits has them.
#pragma once

#include <functional>

#include "ops/extensions/quantized.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

struct BlockWeights {
  /// Of 2, 4 or 8 bits.
  ops::MatMulNBits op;
  /// That of the input.
  ElementType type;

  ConstantPtr stored;
  /// `(stored, column, codes)` writes a column's unsigned codes, a byte for each. It must own what it needs,
  /// since it is called only when the weights are packed.
  std::function<void(const Tensor&, int64_t, std::span<std::uint8_t>)> read_column;

  // By column and block.
  std::function<double(int64_t, int64_t)> scale;
  std::function<double(int64_t, int64_t)> zero_point;
};

/// Adds the MatMulNBits of `input` and the weights.
Term multiply_by_blocks(Rewriter& graph, const Term& input, const BlockWeights& weights,
                        ValueId bias = kAbsent);

}  // namespace sardonyx::passes
