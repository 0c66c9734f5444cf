#include "core/threads/guest_scope.h"

#include <pthread.h>

#include <utility>

namespace sardonyx {
namespace {

thread_local GuestScope* innermost = nullptr;

// A waiting fork goes first, or threads that plan in turns could hold it off for ever.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t fork_lock = kUnlocked;
// A callback may fork from behind a barrier, and must not wait for itself.
thread_local int barriers = 0;

void before_fork() {
  if (barriers == 0) pthread_rwlock_wrlock(&fork_lock);
}

void after_fork_in_parent() {
  if (barriers == 0) pthread_rwlock_unlock(&fork_lock);
}

void after_fork_in_child() {
  fork_lock = kUnlocked;
  if (barriers > 0) pthread_rwlock_rdlock(&fork_lock);
}

[[maybe_unused]] const int kForkHandlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

GuestScope::GuestScope() : outer_(std::exchange(innermost, this)) { enter(); }

GuestScope::~GuestScope() {
  leave();
  innermost = outer_;
}

void GuestScope::enter() {
  // The C library has this one built in, and allocates nothing for it.
  hosts_locale_ = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
  std::fegetenv(&hosts_mode_);
  std::fesetenv(FE_DFL_ENV);
}

void GuestScope::leave() const {
  std::fesetenv(&hosts_mode_);
  uselocale(hosts_locale_);
}

void GuestScope::call_host(FunctionRef<void()> callback) {
  GuestScope* scope = innermost;
  if (scope == nullptr) return callback();
  scope->leave();
  try {
    callback();
  } catch (...) {
    scope->enter();
    throw;
  }
  scope->enter();
}

ForkBarrier::ForkBarrier() {
  if (barriers++ == 0) pthread_rwlock_rdlock(&fork_lock);
}

ForkBarrier::~ForkBarrier() {
  if (--barriers == 0) pthread_rwlock_unlock(&fork_lock);
}

}  // namespace sardonyx
