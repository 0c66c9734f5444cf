// Post-ops for our own kernels. A kernel stores a block of its result and, while that is still in the cache,
// hands it to `apply`, which makes one vectorised pass over it for each post-op. Any broadcast will do.
#pragma once

#include <optional>
#include <vector>

#include "backends/onednn/kernels/block.h"
#include "backends/onednn/kernels/gemm/microkernel.h"
#include "backends/onednn/planning/post_op_chain.h"
#include "core/indexing/strided_walk.h"

namespace sardonyx::onednn {

class Epilogue {
 public:
  /// Adds the operands to the claim's inputs. Each must have a `walk_operand` for the rules.
  Epilogue(const std::vector<PostOp>& post_ops, const ChainRules& rules, Claim& claim);

  /// For a kernel that takes a `simd::TileEpilogue`: moves the leading post-ops that fit one out of `apply`.
  void split_off_tile_epilogue(bool takes_residual = true);
  /// The input that the tile epilogue adds, if any. Each element is read before its result is stored.
  std::optional<int> residual_input() const;
  simd::TileEpilogue tile_epilogue(const KernelCall& call) const;

  /// Then the kernel leaves its blocks in scratch memory, and `apply` stores them in the output.
  bool stores_bytes() const { return result_quantization_.has_value(); }

  /// `data` starts at the block's first element.
  void apply(const KernelCall& call, simd::Rows<float> data, const Block& block) const;

 private:
  struct Pass {
    simd::ElementStep step;
    int input = -1;
    const float* derived = nullptr;
    bool is_repeated = true;
    int64_t row_stride = 0;
    /// Only for an operand whose rows are not evenly spaced.
    std::optional<StridedWalk> rows;
    std::optional<simd::Quantization> quantization;

    /// Floats in evenly spaced rows.
    bool is_plain() const { return !rows && !quantization; }
    int64_t offset_of(const Block& block) const {
      return block.row * row_stride + (is_repeated ? 0 : block.column);
    }
    const float* operand(const KernelCall& call) const;
    /// `offset` is that of the operand's first element.
    void apply(const KernelCall& call, simd::Rows<float> data, int64_t count, int64_t columns,
               int64_t offset) const;
  };

  std::vector<Pass> passes_;
  std::optional<Pass> bias_;
  std::optional<Pass> residual_;
  std::optional<Pass> clip_;
  std::optional<simd::Quantization> result_quantization_;
  int64_t columns_;
};

/// The usual start of a claim: `anchor` with all the chain that follows it.
Epilogue fuse_epilogue(Claim& claim, const Planner& planner, Stage anchor, const ChainRules& rules);

}  // namespace sardonyx::onednn
