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
/// `body(begin, end)` on them. The ranges depend on the scope's number of threads, never on how many really
/// come. Rethrows what a worker throws. Nested calls run on the calling thread.
void parallel_for(std::int64_t count, std::int64_t grain, FunctionRef<void(std::int64_t, std::int64_t)> body);

inline constexpr int kMaxTasks = 1024;
/// Calls `body(task)` for each of at most `kMaxTasks`, on the scope's threads. None starts once the run is
/// cancelled.
void parallel_tasks(int count, FunctionRef<void(int)> body);

/// How many threads a `parallel_for` from here would use at most: 1 inside another.
int worker_count();
bool is_in_parallel();

/// Throws if the run that this thread works for has been cancelled.
void check_cancelled();

class RunContext;

/// Sets how many threads the calling thread's parallel work uses, and which run it is for. Outside any scope
/// it uses one.
class ThreadScope {
 public:
  explicit ThreadScope(int threads, const RunContext* run = nullptr, bool is_in_parallel = false);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

  const int threads;
  const RunContext* const run;
  const bool is_in_parallel;

 private:
  const ThreadScope* outer_;
};

}  // namespace sardonyx
