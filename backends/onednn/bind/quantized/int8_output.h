// The way from a `QuantizedProduct`'s accumulators to its result, whichever kernel makes them.
#pragma once

#include <memory>

#include "backends/onednn/kernels/quantized/output_stage.h"
#include "backends/onednn/planning/epilogue.h"

namespace sardonyx::onednn {

class Int8Output {
 public:
  struct Scales;

  /// Takes the chain that follows a result of floats. The claim has the node's inputs, in their order.
  Int8Output(Claim& claim, const Planner& planner, const Node& node, Layout layout, int64_t columns);

  /// For one run.
  class Store {
   public:
    /// The block is one of the whole result. Its sums may be overwritten.
    void operator()(const simd::IntegerSums& sums) const;

   private:
    friend class Int8Output;
    Store(const Int8Output& output, const KernelCall& call);

    const Int8Output& output_;
    const KernelCall& call_;
    std::shared_ptr<const Scales> scales_;
    simd::TileEpilogue tile_epilogue_;
  };

  Store begin(const KernelCall& call) const { return {*this, call}; }

 private:
  const Node& node_;
  int64_t columns_;
  std::optional<Epilogue> epilogue_;
  /// Null unless they are constant.
  std::shared_ptr<const Scales> scales_;
};

}  // namespace sardonyx::onednn
