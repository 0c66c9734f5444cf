// A program of its own, which runs under ThreadSanitizer. The plain writes here are races unless the pool
// orders them.
#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "core/error.h"
#include "core/run_context.h"
#include "core/threads/parallel.h"

namespace sardonyx {
namespace {

using std::int64_t;

/// Each round reads what other threads wrote in the one before.
std::vector<int> count_in_rounds(int rounds) {
  std::vector<int> counts(100), next(100);
  for (int round = 0; round < rounds; ++round) {
    parallel_for(100, 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) next[i] = counts[99 - i] + 1;
    });
    std::swap(counts, next);
  }
  return counts;
}

std::string message_of(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Pool, ServesEightCallersAtOnce) {
  std::vector<std::vector<int>> results(8);
  {
    std::vector<std::jthread> callers(8);
    for (int i = 0; i < 8; ++i) {
      callers[i] = std::jthread([&, i] {
        const ThreadScope threads(2 + i % 4);
        results[i] = count_in_rounds(2000);
      });
    }
  }
  EXPECT_EQ(results, std::vector(8, std::vector(100, 2000)));
}

// Tasks that wait for each other end only if each has a thread.
TEST(Pool, WakesWorkersThatHaveFallenAsleep) {
  const ThreadScope threads(4);
  std::barrier meeting(4);
  std::vector<int> visits(4);
  for (int round = 0; round < 20; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(round % 3));
    parallel_tasks(4, [&](int task) {
      meeting.arrive_and_wait();
      ++visits[task];
    });
  }
  EXPECT_EQ(visits, std::vector(4, 20));
}

TEST(Pool, RunsNestedLoopsOnTheirOwnThread) {
  const ThreadScope threads(3);
  std::atomic<int> whole_ranges = 0;
  parallel_tasks(30, [&](int /*task*/) {
    parallel_for(100, 1, [&, outer = std::this_thread::get_id()](int64_t begin, int64_t end) {
      if (end - begin == 100 && std::this_thread::get_id() == outer) ++whole_ranges;
    });
  });
  EXPECT_EQ(whole_ranges, 30);
}

TEST(Pool, RethrowsTheEarliestFailure) {
  const ThreadScope threads(3);
  const auto fail_but_first = [](int64_t begin, int64_t /*end*/) {
    if (begin != 0) invalid_input("from {}", begin);
  };
  for (int round = 0; round < 200; ++round)
    ASSERT_EQ(message_of([&] { parallel_for(100, 1, fail_but_first); }), "from 34");
  EXPECT_EQ(count_in_rounds(3), std::vector(100, 3));
}

TEST(Pool, StartsNoTaskOfACancelledRun) {
  RunContext run;
  const ThreadScope threads(3, &run);
  std::atomic<int> started = 0;
  const auto cancel = [&](int /*task*/) {
    ++started;
    run.cancel();
  };
  EXPECT_NE(message_of([&] { parallel_tasks(kMaxTasks, cancel); }), "");
  EXPECT_LE(started, 3);
}

}  // namespace
}  // namespace sardonyx
