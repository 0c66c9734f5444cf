#include "core/run_context.h"

#include <algorithm>

#include "core/error.h"
#include "core/memory.h"
#include "core/shape.h"
#include "core/threads/guest_scope.h"

namespace sardonyx {
namespace {

using Counter = std::atomic<std::size_t>;

class CountedTensor {
 public:
  CountedTensor(Tensor tensor, std::shared_ptr<Counter> counter)
      : tensor_(std::move(tensor)), counter_(std::move(counter)) {
    *counter_ += tensor_.bytes().size();
  }
  ~CountedTensor() { *counter_ -= tensor_.bytes().size(); }
  CountedTensor(const CountedTensor&) = delete;
  CountedTensor& operator=(const CountedTensor&) = delete;

  void* elements() { return tensor_.mutable_bytes().data(); }

 private:
  Tensor tensor_;
  std::shared_ptr<Counter> counter_;
};

}  // namespace

RunContext::RunContext(std::size_t max_memory, Observer observer)
    : max_memory_(max_memory == 0 ? usable_memory() : std::min(max_memory, usable_memory())),
      observer_(std::move(observer)),
      allocated_(std::make_shared<Counter>(0)) {}

Tensor RunContext::allocate(ElementType type, Shape shape) {
  const std::size_t size = byte_size(type, shape);
  require_memory(size);
  const auto block = type != ElementType::String && BlockPool::suits(size) ? pool_->allocate(size) : nullptr;
  const auto counted = std::make_shared<CountedTensor>(
      block ? Tensor(type, shape, block.get(), block) : uninitialized_tensor(type, shape), allocated_);
  return {type, std::move(shape), counted->elements(), counted};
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
