// NaN and infinities, for the kernels that cannot be trusted with them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

/// On all threads.
bool all_finite(std::span<const float> numbers);

/// Computes a claim's output again on the reference backend. All of it is replaced, for an activation can
/// make a finite number of a NaN that should never have been. The claim must not overwrite an input.
class Replay {
 public:
  /// Adds the inputs that the nodes have and the claim's kernel does without.
  Replay(const Planner& planner, Claim& claim);

  void operator()(const KernelCall& call) const;

 private:
  std::vector<const Node*> nodes_;
  std::vector<PlacedValue> inputs_;
  PlacedValue output_;
  std::map<ValueId, SizedValue> sized_;
};

}  // namespace sardonyx::onednn
