// Stops a command's work at Ctrl-C, or when its time is up.
#pragma once

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "sardonyx/session.h"

namespace sardonyx::tools {

/// Loading a model and calling a kernel cannot be cancelled, so if either goes on for a second too long, the
/// process exits. That never happens after a run has ended, when results may be on their way out. Only one
/// watchdog may exist at a time.
class Watchdog {
 public:
  explicit Watchdog(std::optional<double> timeout_seconds);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  /// Says that nothing is being written, as is so at first, until the next run ends.
  void allow_exit();

  /// `session.run(inputs)`, but throws `ErrorKind::Cancelled` with the reason once there is one to stop.
  Outputs run(Session& session, const std::vector<NamedValue>& inputs);
  /// The same check, for other work that takes long.
  void throw_if_stopped() const;

 private:
  std::optional<std::string> reason_to_stop() const;
  void set_may_exit(bool may_exit);
  void watch();

  std::optional<double> timeout_seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  struct sigaction previous_action_{};

  std::mutex mutex_;
  std::condition_variable wake_;
  std::stop_source stop_;
  bool may_exit_ = true;
  bool finished_ = false;
  std::thread thread_;
};

}  // namespace sardonyx::tools
