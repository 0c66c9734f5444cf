#include "backends/onednn/kernels/tasks.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <memory_resource>
#include <vector>

#include "core/threads/workers.h"

namespace sardonyx::onednn {
namespace {

// Its owner takes tasks from the front and the others from the back. Each has a cache line to itself.
struct alignas(64) TaskQueue {
  std::atomic<std::int64_t> left;
  std::atomic<std::int64_t> back;

  bool reserve() { return left.load(std::memory_order_relaxed) > 0 && left.fetch_sub(1) > 0; }
};

}  // namespace

void run_tasks(int workers, std::int64_t count, FunctionRef<void(int, std::int64_t)> body) {
  const auto run = [&](int worker, std::int64_t task) {
    check_cancelled();
    body(worker, task);
  };
  if (workers == 1) {
    for (std::int64_t task = 0; task < count; ++task) run(0, task);
    return;
  }
  const auto start_of = [&](int worker) { return count * worker / workers; };
  // On the stack, unless there are very many workers.
  alignas(TaskQueue) std::array<std::byte, 64 * sizeof(TaskQueue)> buffer;
  std::pmr::monotonic_buffer_resource memory(buffer.data(), buffer.size());
  std::pmr::vector<TaskQueue> queues(workers, &memory);
  for (int worker = 0; worker < workers; ++worker) {
    queues[worker].left.store(start_of(worker + 1) - start_of(worker), std::memory_order_relaxed);
    queues[worker].back.store(start_of(worker + 1), std::memory_order_relaxed);
  }
  parallel_for_workers(workers, workers, [&](int worker, std::int64_t, std::int64_t) {
    for (std::int64_t task = start_of(worker); queues[worker].reserve(); ++task) run(worker, task);
    for (int distance = 1; distance < workers; ++distance) {
      TaskQueue& other = queues[(worker + distance) % workers];
      while (other.reserve()) run(worker, --other.back);
    }
  });
}

}  // namespace sardonyx::onednn
