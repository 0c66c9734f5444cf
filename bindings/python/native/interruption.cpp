#include "bindings/python/native/interruption.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <system_error>
#include <thread>

namespace nb = nanobind;

namespace sardonyx::python {
namespace {

// Requesting a stop takes a lock, which a signal handler must not do. So the handler wakes a thread for it.
class Watcher {
 public:
  Watcher() {
    sem_init(&wake_, 0, 0);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): Ctrl-C then waits for the run.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void watch(std::stop_source* stop) {
    const std::scoped_lock lock(mutex_);
    interrupted_ = false;
    stop_ = stop;
  }

  void interrupt() {
    interrupted_ = true;
    sem_post(&wake_);
  }

 private:
  [[noreturn]] void serve() {
    while (true) {
      sem_wait(&wake_);
      const std::scoped_lock lock(mutex_);
      if (interrupted_ && stop_ != nullptr) stop_->request_stop();
    }
  }

  sem_t wake_{};
  std::mutex mutex_;
  std::atomic<bool> interrupted_ = false;
  std::stop_source* stop_ = nullptr;
};

// Never freed, since its thread never ends.
std::atomic<Watcher*> watcher = nullptr;
struct sigaction displaced;
unsigned long main_thread = 0;

void on_interrupt(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  if ((displaced.sa_flags & SA_SIGINFO) != 0) {
    displaced.sa_sigaction(signal, info, context);
  } else {
    displaced.sa_handler(signal);
  }
  if (Watcher* const current = watcher) current->interrupt();
  errno = error;
}

// The child has no watcher's thread, and the thread that forked is its main one.
void after_fork() {
  watcher = nullptr;
  main_thread = PyThread_get_thread_ident();
}

}  // namespace

StopOnInterrupt::StopOnInterrupt(std::stop_source& stop) {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if (watcher == nullptr) watcher = new Watcher;
  watcher.load()->watch(&stop);
  // Ours is still there in a child that was forked during a run.
  if (action.sa_sigaction != on_interrupt) displaced = action;
  action.sa_sigaction = on_interrupt;
  action.sa_flags |= SA_SIGINFO;
  sigaction(SIGINT, &action, nullptr);
  installed_ = true;
}

StopOnInterrupt::~StopOnInterrupt() {
  if (!installed_) return;
  sigaction(SIGINT, &displaced, nullptr);
  watcher.load()->watch(nullptr);
}

bool is_main_thread() {
  if (main_thread == 0) {
    const nb::object thread = nb::module_::import_("threading").attr("main_thread")();
    main_thread = nb::cast<unsigned long>(thread.attr("ident"));
    pthread_atfork(nullptr, nullptr, after_fork);
  }
  return PyThread_get_thread_ident() == main_thread;
}

bool interrupt_always_raises() {
  const nb::module_ signal = nb::module_::import_("_signal");
  return signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
}

}  // namespace sardonyx::python
