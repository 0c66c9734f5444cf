#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "core/block_pool.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

class KvCache;
struct Step;

/// What every step of a run shares: memory and its limit, cancellation and the observer.
class RunContext {
 public:
  using Observer = std::function<void(const Step&, double milliseconds)>;

  /// A `max_memory` of 0 means `usable_memory()`.
  explicit RunContext(std::size_t max_memory = 0, Observer observer = {});

  /// Uninitialised memory that counts against the limit until it is freed or its run has ended. So do the
  /// `characters` that its strings are going to have.
  Tensor allocate(ElementType type, Shape shape, std::int64_t characters = 0);
  /// Counts memory that lasts from run to run, in place of what was counted before.
  void set_retained_bytes(std::size_t bytes);
  std::size_t retained_bytes() const { return retained_; }
  /// For the session's state, which counts against the limit too. These never throw.
  void set_state_bytes(std::size_t bytes) { state_bytes_ = bytes; }
  void count_state_bytes(std::int64_t more) { state_bytes_ += more; }
  /// All that the session keeps between runs.
  std::size_t held_bytes() const { return retained_ + state_bytes_ + pool_->idle_bytes(); }
  void release_idle_memory() { pool_->clear(); }
  /// Throws if `bytes` more would pass the limit. Kernels ask before they make large temporaries.
  void require_memory(std::size_t bytes) const;

  /// Forgets the outputs of earlier runs, which are the caller's now, and any earlier cancellation.
  void begin_run();
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  /// Called between steps, and by kernels that can loop for long.
  void check_cancelled() const {
    if (cancelled_.load(std::memory_order_relaxed)) throw_cancelled();
  }

  /// The KV caches of the session's state, which attention extends in place.
  std::vector<KvCache*>& caches() { return caches_; }

  bool is_observed() const { return static_cast<bool>(observer_); }
  void observe(const Step& step, double milliseconds) const;

 private:
  [[noreturn]] static void throw_cancelled();

  std::size_t max_memory_;
  Observer observer_;
  std::size_t retained_ = 0;
  std::size_t state_bytes_ = 0;
  std::shared_ptr<BlockPool> pool_ = std::make_shared<BlockPool>();
  std::vector<KvCache*> caches_;
  // Shared with each allocation, which may be freed on another thread after the session is gone.
  std::shared_ptr<std::atomic<std::size_t>> allocated_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace sardonyx
