#include "core/threads/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <new>
#include <thread>
#include <utility>

#include "core/threads/guest_scope.h"

namespace sardonyx {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// As wide as a futex.
enum class State : std::uint32_t { Free, Reserved, Offered, Working, Done };  // NOLINT(performance-enum-size)

// From Reserved until it is Free again, a worker belongs to one caller.
struct alignas(64) Worker {
  std::atomic<State> state = State::Reserved;
  const FunctionRef<void(int)>* work = nullptr;
  int rank = 0;
  Worker* next_in_team = nullptr;
  std::atomic<Worker*> next_in_pool = nullptr;
};

// Nothing here has a destructor and no worker is ever freed, so the pool works until the process ends.
struct Pool {
  std::atomic<Worker*> first = nullptr;
  std::atomic<int> size = 0;
  std::atomic<Clock::time_point> no_start_before = Clock::time_point::min();
};
constinit Pool pool;

void forget_workers() {
  pool.first = nullptr;
  pool.size = 0;
}
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, forget_workers);

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// The next step usually follows within microseconds. After the first few it yields, in case the thread that
// it waits for needs this very CPU.
bool spin_until(const std::atomic<State>& state, State wanted) {
  constexpr int kTightSpins = 100;
  constexpr auto kSpinTime = 500us;
  for (int spin = 0; spin < kTightSpins; ++spin) {
    if (state.load(std::memory_order_acquire) == wanted) return true;
    relax();
  }
  for (const auto end = Clock::now() + kSpinTime; Clock::now() < end; std::this_thread::yield()) {
    if (state.load(std::memory_order_acquire) == wanted) return true;
  }
  return false;
}

void wait_until(const std::atomic<State>& state, State wanted) {
  while (!spin_until(state, wanted)) {
    if (const State seen = state.load(); seen != wanted) state.wait(seen);
  }
}

// A thread inherits its starter's CPUs, but that may be pinned to one, and a worker serves the whole process.
void widen_affinity() {
  cpu_set_t own, mains;
  if (sched_getaffinity(0, sizeof own, &own) != 0 || sched_getaffinity(getpid(), sizeof mains, &mains) != 0)
    return;
  CPU_OR(&own, &own, &mains);
  sched_setaffinity(0, sizeof own, &own);
}

void* serve(void* argument) {
  Worker& worker = *static_cast<Worker*>(argument);
  const GuestScope own_settings;
  widen_affinity();
  while (true) {
    wait_until(worker.state, State::Offered);
    if (State offered = State::Offered; !worker.state.compare_exchange_strong(offered, State::Working))
      continue;
    (*worker.work)(worker.rank);
    worker.state = State::Done;
    worker.state.notify_all();
  }
}

// A thread inherits its signal mask, and the host's signals are for the host's threads.
bool start_thread(Worker& worker) {
  sigset_t all, hosts;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &hosts);
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, nullptr, serve, &worker) == 0;
  pthread_sigmask(SIG_SETMASK, &hosts, nullptr);
  if (has_started) pthread_detach(thread);
  return has_started;
}

/// A new worker, reserved. Null if the system grants none, or the pool is full: callers that run at the same
/// time may together keep every CPU busy, but no more.
Worker* add_worker(int helpers) {
  static const int cpus = static_cast<int>(std::thread::hardware_concurrency());
  const int most = std::max(helpers, cpus - 1);
  if (pool.size >= most || Clock::now() < pool.no_start_before.load()) return nullptr;
  Worker* worker = ++pool.size <= most ? new (std::nothrow) Worker : nullptr;
  if (worker == nullptr || !start_thread(*worker)) {
    if (worker != nullptr) pool.no_start_before = Clock::now() + 1s;
    --pool.size;
    delete worker;
    return nullptr;
  }
  // At the end, so that each worker keeps its rank, and with it the data in its cache.
  std::atomic<Worker*>* link = &pool.first;
  for (Worker* found = nullptr; !link->compare_exchange_strong(found, worker); found = nullptr)
    link = &found->next_in_pool;
  return worker;
}

/// Moves `candidate` on through the pool.
Worker* reserve_worker(Worker*& candidate, int helpers) {
  while (candidate != nullptr) {
    Worker* worker = std::exchange(candidate, candidate->next_in_pool);
    if (State free = State::Free; worker->state.compare_exchange_strong(free, State::Reserved)) return worker;
  }
  return add_worker(helpers);
}

}  // namespace

void work_with_helpers(int helpers, FunctionRef<void(int)> work) {
  Worker* team = nullptr;
  Worker* candidate = pool.first;
  for (int rank = 1; rank <= helpers; ++rank) {
    Worker* worker = reserve_worker(candidate, helpers);
    if (worker == nullptr) break;
    worker->work = &work;
    worker->rank = rank;
    worker->next_in_team = std::exchange(team, worker);
    worker->state = State::Offered;
    worker->state.notify_all();
  }
  work(0);
  while (team != nullptr) {
    Worker& worker = *std::exchange(team, team->next_in_team);
    if (State offered = State::Offered; worker.state.compare_exchange_strong(offered, State::Free)) continue;
    wait_until(worker.state, State::Done);
    worker.state.store(State::Free, std::memory_order_release);
  }
}

}  // namespace sardonyx
