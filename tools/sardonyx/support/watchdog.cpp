#include "tools/sardonyx/support/watchdog.h"

#include <atomic>
#include <cstdlib>

#include "core/error.h"
#include "tools/sardonyx/support/console.h"

namespace sardonyx::tools {
namespace {

constexpr std::chrono::milliseconds kTick{20};
constexpr auto kTicksOfGrace = std::chrono::seconds(1) / kTick;

std::atomic<bool> interrupted = false;

}  // namespace

Watchdog::Watchdog(std::optional<double> timeout_seconds) : timeout_seconds_(timeout_seconds) {
  interrupted = false;
  thread_ = std::thread([this] { watch(); });
  // A shell starts its background jobs deaf to Ctrl-C, and they should stay so.
  sigaction(SIGINT, nullptr, &previous_action_);
  if (previous_action_.sa_handler == SIG_IGN) return;
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);  // A second Ctrl-C ends the process at once.
  sigaction(SIGINT, &action, nullptr);
}

Watchdog::~Watchdog() {
  sigaction(SIGINT, &previous_action_, nullptr);
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Watchdog::allow_exit() { set_may_exit(true); }

Outputs Watchdog::run(Session& session, const std::vector<NamedValue>& inputs) {
  throw_if_stopped();
  set_may_exit(true);
  try {
    Outputs outputs = session.run(inputs, {.stop = stop_.get_token()});
    set_may_exit(false);
    throw_if_stopped();
    return outputs;
  } catch (...) {
    set_may_exit(false);
    throw_if_stopped();
    throw;
  }
}

std::optional<std::string> Watchdog::reason_to_stop() const {
  if (interrupted) return "interrupted";
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  if (!timeout_seconds_ || elapsed.count() < *timeout_seconds_) return std::nullopt;
  return fmt::format("stopped by the timeout of {} s", *timeout_seconds_);
}

void Watchdog::throw_if_stopped() const {
  if (const auto reason = reason_to_stop()) fail(ErrorKind::Cancelled, "{}", *reason);
}

void Watchdog::set_may_exit(bool may_exit) {
  const std::scoped_lock lock(mutex_);
  may_exit_ = may_exit;
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  for (int overdue = 0; !wake_.wait_for(lock, kTick, [this] { return finished_; });) {
    // Not sooner: wording the reason allocates, and a failure to do so in this thread ends the process.
    const std::optional<std::string> reason = may_exit_ ? reason_to_stop() : std::nullopt;
    if (!reason) continue;
    stop_.request_stop();
    if (++overdue < kTicksOfGrace) continue;
    print_error(*reason);
    std::_Exit(static_cast<int>(ExitStatus::Refused));
  }
}

}  // namespace sardonyx::tools
