// Post-ops for our own kernels. A kernel stores a block of its result and, while that is still in the cache,
// hands it to `apply`, which makes one vectorised pass over it for each link. Any broadcast will do.
#pragma once

#include <optional>
#include <vector>

#include "backends/onednn/chain.h"
#include "backends/onednn/simd/panel.h"
#include "core/strided_walk.h"

namespace sardonyx::onednn {

/// A rectangle of a result that is seen as a matrix.
struct Block {
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

class Epilogue {
 public:
  /// Adds the operands to the claim's inputs. Each must have a `walk_operand` for the rules.
  Epilogue(const std::vector<Link>& links, const ChainRules& rules, Claim& claim);

  /// For a kernel that takes a `simd::Finish`: moves the leading links that fit one out of `apply`.
  void split_off_finish(bool takes_addend = true);
  /// The input that the finish adds, if any. Each element is read before its result is stored.
  std::optional<int> addend_input() const;
  simd::Finish finish(const KernelCall& call) const;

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

    const float* operand(const KernelCall& call) const;
  };

  std::vector<Pass> passes_;
  std::optional<Pass> bias_;
  std::optional<Pass> addend_;
  std::optional<Pass> clip_;
};

/// The usual start of a claim: `anchor` with all the chain that follows it.
Epilogue fuse_epilogue(Claim& claim, const Planner& planner, Stage anchor, const ChainRules& rules);

}  // namespace sardonyx::onednn
