#include "backends/onednn/strips.h"

#include <algorithm>

#include "backends/onednn/packed_product.h"
#include "core/workers.h"

namespace sardonyx::onednn {

Strips::Strips(int64_t items, int64_t floats_per_item, int64_t weight_floats) : items_(items) {
  constexpr int64_t kFewestRows = 24;
  const bool weights_stay_cached = weight_floats <= cache_floats() * 3 / 4;
  const bool is_shared = !weights_stay_cached && items < worker_count() * kRowsToHideReading;
  workers_ = is_shared ? 1 : static_cast<int>(std::min<int64_t>(worker_count(), items));

  const int64_t share = ceil_div(items, workers_);
  const int64_t fitting = cache_floats() / (weights_stay_cached ? 8 : 2) / floats_per_item;
  const int64_t most =
      is_shared ? share : std::max(fitting, weights_stay_cached ? kFewestRows : 2 * kRowsToHideReading);
  items_per_strip_ = ceil_div(share, ceil_div(share, most));
  floats_per_strip_ = round_up(checked_multiply(items_per_strip_, floats_per_item) + kSpareFloats, 16);
}

void Strips::for_each(const KernelCall& call, FunctionRef<void(int64_t, int64_t, float*)> body) const {
  parallel_for_workers(workers_, items_, [&](int worker, int64_t begin, int64_t end) {
    float* scratch = scratch_floats(call) + worker * floats_per_strip_;
    for (int64_t first = begin; first < end; first += items_per_strip_) {
      body(first, std::min(items_per_strip_, end - first), scratch);
    }
  });
}

}  // namespace sardonyx::onednn
