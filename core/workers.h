// For kernels that divide their work, or their scratch memory, by thread.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace sardonyx {

/// How many threads a `parallel_for` from here would use at most: 1 inside another.
int worker_count();

/// Splits [0, count) evenly between `workers` and calls `body(worker, begin, end)` for each, in parallel.
void parallel_for_workers(int workers, std::int64_t count,
                          FunctionRef<void(int, std::int64_t, std::int64_t)> body);

}  // namespace sardonyx
