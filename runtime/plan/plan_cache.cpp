#include "runtime/plan/plan_cache.h"

#include <algorithm>

namespace sardonyx {
namespace {

// Room for every sequence length that a text encoder meets, or for a handful of image sizes.
constexpr std::size_t kMaxPlans = 512;
constexpr std::size_t kMaxFootprint = std::size_t{64} << 20U;

}  // namespace

Plan* PlanCache::find(const Frame& frame) {
  const auto holds = [&](const auto& assumption) {
    return frame.matches(assumption.first, assumption.second);
  };
  const auto found = std::find_if(plans_.rbegin(), plans_.rend(), [&](const std::unique_ptr<Plan>& plan) {
    return std::ranges::all_of(plan->segment.assumptions, holds);
  });
  if (found == plans_.rend()) return nullptr;
  std::rotate(plans_.rbegin(), found, std::next(found));
  return plans_.back().get();
}

Plan& PlanCache::insert(std::unique_ptr<Plan> plan, std::size_t sharers) {
  footprint_ += plan->footprint;
  while (!plans_.empty() && (plans_.size() >= kMaxPlans || footprint_ > kMaxFootprint / sharers)) {
    footprint_ -= plans_.front()->footprint;
    plans_.erase(plans_.begin());
  }
  return *plans_.emplace_back(std::move(plan));
}

}  // namespace sardonyx
