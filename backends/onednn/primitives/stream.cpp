#include "backends/onednn/primitives/stream.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <exception>
#include <future>
#include <new>

#include "core/error.h"
#include "core/lasting.h"
#include "core/memory.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Plans hold the primitives that they use. This cache only spares equal layers their generation.
constexpr int kCachedPrimitives = 32;

struct Execution {
  std::atomic<bool> was_invalid = false;
  std::exception_ptr failure;

  void note_flags() {
    if (std::fetestexcept(FE_INVALID) != 0) was_invalid = true;
  }
};

void clear_flags() {
  if (std::fetestexcept(FE_INVALID) != 0) std::feclearexcept(FE_INVALID);
}

thread_local int current_tasks = 1;
thread_local Execution* current_execution = nullptr;

// It has no state and is never destroyed, because oneDNN keeps a pointer to it after an exception.
class ThreadPool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  static ThreadPool* get() {
    static auto* const pool = new ThreadPool;
    return pool;
  }

  int get_num_threads() const override { return current_tasks; }
  bool get_in_parallel() const override { return is_in_parallel(); }
  std::uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int count, const std::function<void(int, int)>& body) override {
    Execution& execution = *current_execution;
    if (execution.failure) return;
    execution.note_flags();
    try {
      parallel_tasks(count, [&, tasks = current_tasks](int task) {
        current_tasks = tasks;
        clear_flags();
        body(task, count);
        execution.note_flags();
      });
    } catch (...) {
      execution.failure = std::current_exception();
    }
  }
};

// A creation that fails leaves a promise in the cache that nobody will keep.
[[noreturn]] void give_up_creation() {
  dnnl_set_primitive_cache_capacity(0);
  dnnl_set_primitive_cache_capacity(kCachedPrimitives);
  throw std::bad_alloc();
}

}  // namespace

const dnnl::engine& engine() {
  static const auto& cpu = lasting([] {
    // Both would otherwise come from the environment.
    dnnl_set_primitive_cache_capacity(kCachedPrimitives);
    dnnl_set_cpu_isa_hints(dnnl_cpu_isa_no_hints);
    return dnnl::engine(dnnl::engine::kind::cpu, 0);
  }());
  return cpu;
}

int task_count(double multiplications) {
  constexpr double kMostInOneTask = 4e9;
  const double rounds = std::ceil(multiplications / kMostInOneTask / worker_count());
  return worker_count() *
         static_cast<int>(std::clamp<double>(rounds, 1, std::floor(1.0 * kMaxTasks / worker_count())));
}

void create_for_tasks(int tasks, FunctionRef<void()> create) {
  // oneDNN does not check all of its allocations, so there must be room for them.
  constexpr std::size_t kMemoryToGenerateCode = std::size_t{32} << 20U;
  allocate_pages(kMemoryToGenerateCode);
  current_tasks = tasks;
  dnnl_threadpool_interop_set_max_concurrency(tasks);
  try {
    create();
  } catch (const std::bad_alloc&) {
    give_up_creation();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) give_up_creation();
    throw;
  } catch (const std::future_error&) {
    give_up_creation();  // Another thread was making the same primitive.
  }
}

Stream::Stream(int tasks)
    : tasks_(tasks), stream_(dnnl::threadpool_interop::make_stream(engine(), ThreadPool::get())) {}

bool Stream::execute(FunctionRef<void(dnnl::stream&)> work) {
  Execution execution;
  current_execution = &execution;
  current_tasks = tasks_;
  dnnl_threadpool_interop_set_max_concurrency(tasks_);
  clear_flags();
  try {
    work(stream_);
  } catch (const dnnl::error& error) {
    fail(error.status == dnnl_out_of_memory ? ErrorKind::LimitExceeded : ErrorKind::Unsupported, "oneDNN {}",
         error.what());
  }
  if (execution.failure) std::rethrow_exception(execution.failure);
  execution.note_flags();
  return execution.was_invalid;
}

}  // namespace sardonyx::onednn
