// The library is a guest in its host's process. A result depends on none of the calling thread's settings,
// and the host gets them back as they were.
#pragma once

#include <cfenv>
#include <clocale>

#include "core/function_ref.h"

namespace sardonyx {

/// While it lasts, the thread has the "C" locale and the default floating-point mode: rounding to nearest,
/// subnormals and no traps. Each function of the public API that parses or computes starts with one.
class GuestScope {
 public:
  GuestScope();
  ~GuestScope();
  GuestScope(const GuestScope&) = delete;
  GuestScope& operator=(const GuestScope&) = delete;

  /// Runs one of the host's callbacks under the host's own settings.
  static void call_host(FunctionRef<void()> callback);

 private:
  void enter();
  void leave() const;

  std::fenv_t hosts_mode_{};
  locale_t hosts_locale_{};
  GuestScope* outer_;
};

/// Makes `fork` on another thread wait. For work that holds locks, which a child would find held for ever.
class ForkBarrier {
 public:
  ForkBarrier();
  ~ForkBarrier();
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
};

}  // namespace sardonyx
