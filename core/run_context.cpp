#include "core/run_context.h"

#include <algorithm>

#include "core/error.h"
#include "core/memory.h"
#include "core/shape.h"
#include "core/threads/guest_scope.h"

namespace sardonyx {
namespace {

using Counter = std::atomic<std::size_t>;

class CountedMemory {
 public:
  CountedMemory(std::shared_ptr<const void> memory, std::size_t size, std::shared_ptr<Counter> counter)
      : memory_(std::move(memory)), size_(size), counter_(std::move(counter)) {
    *counter_ += size_;
  }
  ~CountedMemory() { *counter_ -= size_; }
  CountedMemory(const CountedMemory&) = delete;
  CountedMemory& operator=(const CountedMemory&) = delete;

 private:
  std::shared_ptr<const void> memory_;
  std::size_t size_;
  std::shared_ptr<Counter> counter_;
};

}  // namespace

RunContext::RunContext(std::size_t max_memory, Observer observer)
    : max_memory_(max_memory == 0 ? usable_memory() : std::min(max_memory, usable_memory())),
      observer_(std::move(observer)),
      allocated_(std::make_shared<Counter>(0)) {}

Tensor RunContext::allocate(ElementType type, Shape shape, int64_t characters) {
  const std::size_t size = checked_add(byte_size(type, shape), characters);
  require_memory(size);
  std::shared_ptr<void> memory;
  if (type == ElementType::String) {
    const auto strings = std::make_shared<std::vector<std::string>>(element_count(shape));
    memory = {strings, strings->data()};
  } else {
    memory = BlockPool::suits(size) ? pool_->allocate(size) : allocate_bytes(size);
  }
  void* elements = memory.get();
  return {type, std::move(shape), elements,
          std::make_shared<CountedMemory>(std::move(memory), size, allocated_)};
}

void RunContext::set_retained_bytes(std::size_t bytes) {
  if (bytes > retained_) require_memory(bytes - retained_);
  retained_ = bytes;
}

void RunContext::require_memory(std::size_t bytes) const {
  const std::size_t in_use = retained_ + state_bytes_ + *allocated_;
  if (in_use > max_memory_ || bytes > max_memory_ - in_use) {
    fail(ErrorKind::LimitExceeded, "needs {} bytes beside the {} in use, but the memory limit is {} bytes",
         bytes, in_use, max_memory_);
  }
}

void RunContext::begin_run() {
  if (allocated_.use_count() > 1) allocated_ = std::make_shared<Counter>(0);
  pool_->trim();
  cancelled_.store(false, std::memory_order_relaxed);
}

void RunContext::observe(const Step& step, double milliseconds) const {
  GuestScope::call_host([&] { observer_(step, milliseconds); });
}

void RunContext::throw_cancelled() { fail(ErrorKind::Cancelled, "the run was cancelled"); }

}  // namespace sardonyx
