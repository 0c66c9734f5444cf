// For kernels that divide their work, or their scratch memory, by thread.
#pragma once

#include <cstdint>

#include "core/threads/parallel.h"

namespace sardonyx {

/// Splits [0, count) evenly between `workers` and calls `body(worker, begin, end)` for each, in parallel.
void parallel_for_workers(int workers, std::int64_t count,
                          FunctionRef<void(int, std::int64_t, std::int64_t)> body);

}  // namespace sardonyx
