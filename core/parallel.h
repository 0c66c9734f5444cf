#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace sardonyx {

/// Fewer cheap element-wise operations than this are not worth waking a thread for.
inline constexpr std::int64_t kElementsPerTask = 16384;

/// The `grain` for items that each cost about `elements` element-wise operations.
constexpr std::int64_t grain_for(std::int64_t elements) {
  return elements > 0 ? (kElementsPerTask - 1) / elements + 1 : kElementsPerTask;
}

/// Splits [0, count) into at most one range for each thread, of at least `grain` items each, and calls
/// `body(begin, end)` on them. Rethrows what a worker throws. Nested calls run on the calling thread.
void parallel_for(std::int64_t count, std::int64_t grain, FunctionRef<void(std::int64_t, std::int64_t)> body);

/// The CPUs that this process may run on, or fewer if its quota of time pays for fewer.
int available_cpus();

/// Sets how many threads the calling thread's parallel work uses, and restores the host's setting after.
class ThreadScope {
 public:
  explicit ThreadScope(int threads);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  int previous_;
};

}  // namespace sardonyx
