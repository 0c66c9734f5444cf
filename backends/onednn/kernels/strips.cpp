#include "backends/onednn/kernels/strips.h"

#include <algorithm>

#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/gemm/blocking.h"
#include "backends/onednn/kernels/tasks.h"
#include "core/threads/workers.h"

namespace sardonyx::onednn {

Strips::Strips(int64_t items, int64_t bytes_per_item, int64_t weight_bytes) : items_(items) {
  constexpr int64_t kFewestRows = 24;
  // Scratch beyond the items' own, for padding.
  constexpr int64_t kSpareBytes = 16384;
  const bool weights_stay_cached = weight_bytes <= caches().l2 * 3 / 4;
  const bool is_shared = !weights_stay_cached && items < worker_count() * kRowsToHideReading;
  workers_ = is_shared ? 1 : static_cast<int>(std::min<int64_t>(worker_count(), items));

  const int64_t share = ceil_div(items, workers_);
  const int64_t fitting = caches().l2 / (weights_stay_cached ? 8 : 2) / bytes_per_item;
  const int64_t most =
      is_shared ? share : std::max(fitting, weights_stay_cached ? kFewestRows : 2 * kRowsToHideReading);
  items_per_strip_ = ceil_div(share, ceil_div(share, most));
  bytes_per_strip_ = round_up(checked_multiply(items_per_strip_, bytes_per_item) + kSpareBytes, 64);
}

void Strips::for_each(std::byte* scratch, FunctionRef<void(int64_t, int64_t, std::byte*)> body) const {
  const int64_t strips = workers_ * ceil_div(ceil_div(items_, workers_), items_per_strip_);
  run_tasks(workers_, strips, [&](int worker, int64_t strip) {
    const int64_t first = items_ * strip / strips;
    const int64_t count = items_ * (strip + 1) / strips - first;
    if (count > 0) body(first, count, scratch + worker * bytes_per_strip_);
  });
}

}  // namespace sardonyx::onednn
