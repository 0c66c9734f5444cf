#include "core/threads/parallel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "core/run_context.h"
#include "core/threads/thread_pool.h"

namespace sardonyx {
namespace {

thread_local const ThreadScope* current = nullptr;

/// Each thread starts at its own share of the tasks, and goes on to those that no other has taken.
class Tasks {
 public:
  Tasks(int count, int threads, FunctionRef<void(int)> body)
      : count_(count), threads_(threads), body_(body) {}

  void work(int rank) {
    const ThreadScope nested(1, run_, /*is_in_parallel=*/true);
    for (int step = 0, first = count_ * rank / threads_; step < count_; ++step) {
      const int task = (first + step) % count_;
      if (take(task)) run(task);
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  bool take(int task) {
    std::atomic<std::uint64_t>& word = taken_[task / 64];
    const std::uint64_t bit = std::uint64_t{1} << (task % 64);
    return (word.load(std::memory_order_relaxed) & bit) == 0 && (word.fetch_or(bit) & bit) == 0;
  }

  // Of several failures the earliest task's is kept, so the message does not depend on timing.
  void run(int task) {
    try {
      check_cancelled();
      body_(task);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (task > failed_task_) return;
      failed_task_ = task;
      failure_ = std::current_exception();
    }
  }

  int count_;
  int threads_;
  FunctionRef<void(int)> body_;
  const RunContext* run_ = current != nullptr ? current->run : nullptr;
  std::array<std::atomic<std::uint64_t>, kMaxTasks / 64> taken_{};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int failed_task_ = kMaxTasks;
};

}  // namespace

void parallel_tasks(int count, FunctionRef<void(int)> body) {
  const int threads = std::clamp(count, 1, worker_count());
  Tasks tasks(count, threads, body);
  work_with_helpers(threads - 1, [&](int rank) { tasks.work(rank); });
  tasks.rethrow_failure();
}

void parallel_for(std::int64_t count, std::int64_t grain,
                  FunctionRef<void(std::int64_t, std::int64_t)> body) {
  if (count <= 0) return;
  const std::int64_t tasks = std::min<std::int64_t>(count / std::max<std::int64_t>(grain, 1), worker_count());
  if (tasks < 2) return body(0, count);
  const auto start_of = [&](std::int64_t i) { return count / tasks * i + std::min(i, count % tasks); };
  parallel_tasks(static_cast<int>(tasks), [&](int task) { body(start_of(task), start_of(task + 1)); });
}

int worker_count() { return current != nullptr ? current->threads : 1; }

bool is_in_parallel() { return current != nullptr && current->is_in_parallel; }

void check_cancelled() {
  if (current != nullptr && current->run != nullptr) current->run->check_cancelled();
}

ThreadScope::ThreadScope(int threads, const RunContext* run, bool is_in_parallel)
    : threads(threads), run(run), is_in_parallel(is_in_parallel), outer_(std::exchange(current, this)) {}

ThreadScope::~ThreadScope() { current = outer_; }

}  // namespace sardonyx
