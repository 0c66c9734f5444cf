#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include "sardonyx/tensor.h"

namespace sardonyx {

struct Step;

/// What every step of a run shares: the memory limit, cancellation and the observer.
class RunContext {
 public:
  using Observer = std::function<void(const Step&, double milliseconds)>;

  /// A `max_memory` of 0 means `usable_memory()`.
  explicit RunContext(std::size_t max_memory = 0, Observer observer = {});

  /// Uninitialised memory that counts against the limit until it is freed or its run has ended.
  Tensor allocate(ElementType type, Shape shape);
  /// Counts memory that lasts from run to run, in place of what was counted before.
  void set_retained_bytes(std::size_t bytes);
  std::size_t retained_bytes() const { return retained_; }
  /// Throws if `bytes` more would pass the limit. Kernels ask before they make large temporaries.
  void require_memory(std::size_t bytes) const;

  /// Forgets the outputs of earlier runs, which are the caller's now, and any earlier cancellation.
  void begin_run();
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  /// Called between steps, and by kernels that can loop for long.
  void check_cancelled() const {
    if (cancelled_.load(std::memory_order_relaxed)) throw_cancelled();
  }

  bool is_observed() const { return static_cast<bool>(observer_); }
  void observe(const Step& step, double milliseconds) const;

 private:
  [[noreturn]] static void throw_cancelled();

  std::size_t max_memory_;
  Observer observer_;
  std::size_t retained_ = 0;
  // Shared with each allocation, which may be freed on another thread after the session is gone.
  std::shared_ptr<std::atomic<std::size_t>> allocated_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace sardonyx
