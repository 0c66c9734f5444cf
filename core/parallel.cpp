#include "core/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "core/control_groups.h"

namespace sardonyx {

void parallel_for(std::int64_t count, std::int64_t grain,
                  FunctionRef<void(std::int64_t, std::int64_t)> body) {
  if (count <= 0) return;
  const std::int64_t most_tasks = count / std::max<std::int64_t>(grain, 1);
  if (most_tasks < 2 || omp_get_max_threads() == 1 || omp_in_parallel() != 0) {
    body(0, count);
    return;
  }

  // Of several failures the earliest range's is kept, so the message does not depend on timing.
  std::mutex failure_mutex;
  std::exception_ptr failure;
  std::int64_t failed_task = most_tasks;
  // The whole team starts even if some threads get no task: libgomp ends the threads that a region leaves
  // out.
#pragma omp parallel
  {
    const std::int64_t tasks = std::min<std::int64_t>(most_tasks, omp_get_num_threads());
    const std::int64_t task = omp_get_thread_num();
    const auto start_of = [&](std::int64_t i) { return count / tasks * i + std::min(i, count % tasks); };
    try {
      if (task < tasks) body(start_of(task), start_of(task + 1));
    } catch (...) {
      const std::scoped_lock lock(failure_mutex);
      if (task < failed_task) {
        failed_task = task;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

int available_cpus() {
  const int allowed = omp_get_num_procs();
  return static_cast<int>(std::min<std::int64_t>(allowed, cpu_quota().value_or(allowed)));
}

ThreadScope::ThreadScope(int threads) : previous_(omp_get_max_threads()) { omp_set_num_threads(threads); }

ThreadScope::~ThreadScope() { omp_set_num_threads(previous_); }

}  // namespace sardonyx
