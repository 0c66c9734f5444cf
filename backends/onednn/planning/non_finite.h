// NaN and infinities, for the kernels that cannot be trusted with them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

/// On all threads.
bool all_finite(std::span<const float> numbers);

/// Computes a claim's nodes again on the reference backend, and corrects each element of its output that is
/// not finite in either result. The claim must not overwrite an input.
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
