#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace sardonyx::onednn {

/// Calls `body(worker, task)` for each of `count` tasks. A worker takes an even share in order, so that it
/// meets the same data as in the step before, and then helps with the ends of the others' shares: cores that
/// also serve other work seldom run at one speed.
void run_tasks(int workers, std::int64_t count, FunctionRef<void(int, std::int64_t)> body);

}  // namespace sardonyx::onednn
