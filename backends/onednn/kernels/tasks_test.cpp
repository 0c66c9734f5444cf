#include "backends/onednn/kernels/tasks.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

TEST(Tasks, EachRunsOnceWithAnyNumberOfThreads) {
  for (const int threads : {1, 2, 5}) {
    const ThreadScope scope(threads);
    for (const int workers : {1, 2, 3, 70}) {
      for (const int count : {0, 1, 2, 7, 1000}) {
        std::vector<std::atomic<int>> calls(count);
        run_tasks(workers, count, [&](int /*worker*/, std::int64_t task) { ++calls[task]; });
        for (const std::atomic<int>& made : calls) ASSERT_EQ(made, 1);
      }
    }
  }
}

TEST(Tasks, OfAWorkerThatIsHeldUpGoToAnother) {
  const ThreadScope scope(2);
  constexpr int kCount = 10;
  std::atomic<int> done_by_second = 0;
  run_tasks(2, kCount, [&](int worker, std::int64_t /*task*/) {
    done_by_second += worker;
    for (int tries = 0; worker == 0 && done_by_second < kCount - 1 && tries < 10'000; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  EXPECT_GE(done_by_second, kCount - 1);
}

}  // namespace
}  // namespace sardonyx::onednn
