#pragma once

#include <memory>
#include <vector>

#include "runtime/plan/plan.h"

namespace sardonyx {

/// The plans that start at one node, one for each set of shapes seen there. The least recently used go first.
class PlanCache {
 public:
  /// Null unless a plan's assumptions hold in `frame`.
  Plan* find(const Frame& frame);
  /// `sharers` is how many caches, this one included, share the budget for plans.
  Plan& insert(std::unique_ptr<Plan> plan, std::size_t sharers);

 private:
  // The most recently used is last.
  std::vector<std::unique_ptr<Plan>> plans_;
  std::size_t footprint_ = 0;
};

}  // namespace sardonyx
