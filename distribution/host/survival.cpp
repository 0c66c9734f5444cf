#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <new>
#include <optional>
#include <thread>

#include "support.h"

namespace {

// How many more calls of `operator new` succeed before one fails. Negative when all do.
std::atomic<long> allocations_left = -1;

}  // namespace

// Not inlined, or GCC would see `malloc` paired with `delete`.
[[gnu::noinline]] void* operator new(std::size_t size) {
  const bool fails = allocations_left >= 0 && allocations_left.fetch_sub(1) == 0;
  if (void* block = fails ? nullptr : std::malloc(std::max<std::size_t>(size, 1))) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace host {
namespace {

using namespace sardonyx;
using namespace std::chrono_literals;
using std::to_string;

long kibibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  long size = 0;
  for (std::string word; status >> word && word != field;) continue;
  status >> size;
  return size;
}

/// Lets the address space grow by only so much, or without a limit again.
void limit_growth(std::optional<long> kib) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = kib ? static_cast<rlim_t>(kibibytes("VmSize:") + *kib) * 1024 : limit.rlim_max;
  require(setrlimit(RLIMIT_AS, &limit) == 0, "cannot limit the address space");
}

/// For a run that may be refused, provided that this is by an `Error`.
void try_run(Session& session, const Inputs& inputs) {
  try {
    session.run(inputs);
  } catch (const Error&) {
    return;
  }
}

// Memory and threads that run out

void failed_new() {
  const Inputs x = image(16);
  const Floats wanted = run(open("network.onnx", 1, Backend::Reference), x);
  const std::string enough = "the run needs fewer allocations";
  for (long count = 0;; count += 7) {
    const std::string fault = fault_in_child(20, [&] {
      Session session = open("network.onnx", 1);
      allocations_left = count;
      try_run(session, x);
      require(allocations_left.exchange(-1) < 0, enough);
      require_same(run(session, x), wanted, "in the next run", 1e-3F);
    });
    if (fault == enough) return;
    require(fault.empty(), "after allocation " + to_string(count) + " of a run fails: " + fault);
  }
}

// So that the stack need not grow under a limit, which no library could survive.
[[gnu::noinline]] void grow_stack() {
  std::array<volatile char, 1 << 20> room;
  for (volatile char& byte : room) byte = 0;
}

void full_address_space() {
  grow_stack();
  const Inputs x = image();
  for (const char* model : {"product.onnx", "network.onnx"}) {
    for (long kib = 0; kib <= 4096; kib += 64) {
      require_in_child(20, model + (" with " + to_string(kib) + " KiB to spare"), [&] {
        Session session = open(model, 1);
        limit_growth(kib);
        try_run(session, x);
        limit_growth(std::nullopt);
        require_same(run(session, x), run(open(model, 1, Backend::Reference), x), "in the next run", 1e-3F);
      });
    }
  }
}

// There is room for the tensors, but not for seven stacks.
void no_more_threads() {
  const Inputs x = image(256);
  const Model model = Model::load("divide.onnx");
  limit_growth(6144);
  try {
    model.compile({.threads = 8}).session().run(x);
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::LimitExceeded, error.what());
  }
}

// The warm-up fills every cache, and meets sizes as large as any that follow.
void ever_new_sizes() {
  constexpr std::int64_t kSmallest = 100, kSides = 224;
  const Floats pixels(3 * (kSmallest + kSides) * (kSmallest + kSides));
  Session session = open("pooling.onnx", 1);
  std::int64_t n = 0;
  const auto resident_after = [&](std::int64_t sizes) {
    for (; n < sizes; ++n) {
      const std::int64_t shuffled = n * 7919 % (kSides * kSides);
      const std::int64_t height = kSmallest + shuffled % kSides, width = kSmallest + shuffled / kSides;
      session.run({{"x", TensorView(std::span(pixels).first(3 * height * width), {1, 3, height, width})}});
    }
    return kibibytes("VmRSS:") / 1024;
  };
  const long warm = resident_after(2'000), late = resident_after(40'000);
  require(late <= warm * 115 / 100,
          to_string(warm) + " MiB after 2,000 sizes, " + to_string(late) + " after 40,000");
}

// The life of the process

void fork_after_run() {
  Session session = open("network.onnx");
  const Floats wanted = run(session);
  require_in_child(20, "in a forked child",
                   [&] { require_same(run(session), wanted, "on its first run", 1e-3F); });
}

// The other thread is always planning or running, and so may hold any of the library's locks.
void fork_during_runs() {
  const Program program = Model::load("network.onnx").compile({.threads = 2});
  const Floats wanted = run(program.session());
  const std::jthread other([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) run(program.session(), image(8 + i % 50));
  });
  for (int i = 0; i < 30; ++i)
    require_in_child(20, "in a forked child",
                     [&] { require_same(run(program.session()), wanted, "on its first run", 1e-3F); });
}

// As for a global object that finishes its queue of work in its destructor.
void run_at_exit() {
  static std::optional<Session> session;
  std::atexit([] {
    const bool agrees = run(*session, image(32)) == run(open("network.onnx"), image(32));
    if (!agrees) std::_Exit(1);
  });
  session = open("network.onnx");
  run(*session);
}

// The host has one thread and blocks the signal there, so only a thread of the library's can take it.
void blocked_signal() {
  run(open("network.onnx"));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  std::this_thread::sleep_for(100ms);
  require(sigwaitinfo(&signals, nullptr) == SIGTERM, "the signal is lost");
}

// Time, which benchmark.py measures

// An image of 3 pixels leads to one product of 10^12 operations.
void cancel_long_step() {
  std::stop_source source;
  std::chrono::steady_clock::time_point asked;
  std::jthread timer([&] {
    std::this_thread::sleep_for(1s);
    asked = std::chrono::steady_clock::now();
    source.request_stop();
  });
  try {
    open("long_step.onnx", 1).run(image(1), {.stop = source.get_token()});
    require(false, "the run was not cancelled");
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::Cancelled, error.what());
  }
  timer.join();
  std::printf("%.0f ms from asking to stop until a product of 10^12 operations does\n",
              std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - asked).count());
}

// As when the host pins its thread after compiling, or a neighbour takes the other core.
void threads_share_a_cpu() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  require(sched_setaffinity(0, sizeof one, &one) == 0, "cannot set the affinity");
  const auto cpu_microseconds = [x = image()](int threads) {
    constexpr int kRuns = 20;
    Session session = open("network.onnx", threads);
    session.run(x);
    const std::clock_t start = std::clock();
    for (int i = 0; i < kRuns; ++i) session.run(x);
    return (std::clock() - start) / kRuns;
  };
  const long alone = cpu_microseconds(1), shared = cpu_microseconds(2);
  std::printf("%.2f times the time of one thread for two that share a CPU\n",
              static_cast<double>(shared) / static_cast<double>(alone));
}

}  // namespace

Scenarios survival_scenarios() {
  return {
      {"failed_new", failed_new},
      {"full_address_space", full_address_space},
      {"no_more_threads", no_more_threads},
      {"ever_new_sizes", ever_new_sizes},
      {"fork_after_run", fork_after_run},
      {"fork_during_runs", fork_during_runs},
      {"run_at_exit", run_at_exit},
      {"blocked_signal", blocked_signal},
      {"cancel_long_step", cancel_long_step},
      {"threads_share_a_cpu", threads_share_a_cpu},
  };
}

}  // namespace host
