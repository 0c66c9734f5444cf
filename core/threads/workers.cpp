#include "core/threads/workers.h"

namespace sardonyx {

void parallel_for_workers(int workers, std::int64_t count,
                          FunctionRef<void(int, std::int64_t, std::int64_t)> body) {
  parallel_for(workers, 1, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t worker = first; worker < last; ++worker) {
      const std::int64_t begin = count * worker / workers;
      const std::int64_t end = count * (worker + 1) / workers;
      if (begin < end) body(static_cast<int>(worker), begin, end);
    }
  });
}

}  // namespace sardonyx
