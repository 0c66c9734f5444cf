#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "sardonyx/program.h"

namespace sardonyx::bindings {

/// Runs one program from any number of threads, with as many sessions as there have been runs at once.
///
/// It takes no lock, so a forked child cannot find one held. A session that another thread was using at the
/// fork stays busy in the child, which therefore never touches it.
class SessionPool {
 public:
  SessionPool(Program program, SessionOptions options = {})
      : program_(std::move(program)), options_(std::move(options)) {}
  SessionPool(const SessionPool&) = delete;
  SessionPool& operator=(const SessionPool&) = delete;

  ~SessionPool() {
    for (Slot* slot = slots_.load(); slot != nullptr;) {
      const Slot* const last = std::exchange(slot, slot->next);
      if (!last->busy.test()) delete last;
    }
  }

  Outputs run(const std::vector<NamedValue>& inputs, const RunOptions& options = {}) {
    return acquire()->session.run(inputs, options);
  }

  /// Frees the working memory of the sessions that are not running.
  void release_memory() {
    for (Slot* slot = slots_.load(); slot != nullptr; slot = slot->next) {
      if (const Lease lease = try_lease(*slot)) lease->session.release_memory();
    }
  }

 private:
  struct Slot {
    Session session;
    std::atomic_flag busy;
    Slot* next = nullptr;
  };
  struct GiveBack {
    void operator()(Slot* slot) const { slot->busy.clear(std::memory_order_release); }
  };
  using Lease = std::unique_ptr<Slot, GiveBack>;

  static Lease try_lease(Slot& slot) {
    return Lease(slot.busy.test_and_set(std::memory_order_acquire) ? nullptr : &slot);
  }

  Lease acquire() {
    for (Slot* slot = slots_.load(); slot != nullptr; slot = slot->next) {
      if (Lease lease = try_lease(*slot)) return lease;
    }
    Lease fresh = try_lease(*new Slot{program_.session(options_), {}, slots_.load()});
    while (!slots_.compare_exchange_weak(fresh->next, fresh.get())) continue;
    return fresh;
  }

  Program program_;
  SessionOptions options_;
  /// The list only grows, so it can be walked while another thread adds to it.
  std::atomic<Slot*> slots_ = nullptr;
};

}  // namespace sardonyx::bindings
