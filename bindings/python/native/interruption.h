#pragma once

#include <stop_token>

namespace sardonyx::python {

/// While it lives, SIGINT also requests a stop. Python's own handler still gets the signal.
/// Only for Python's main thread, which is where Ctrl-C is raised.
class StopOnInterrupt {
 public:
  explicit StopOnInterrupt(std::stop_source& stop);
  StopOnInterrupt(const StopOnInterrupt&) = delete;
  StopOnInterrupt& operator=(const StopOnInterrupt&) = delete;
  ~StopOnInterrupt();

 private:
  bool installed_ = false;
};

/// These need the GIL.
bool is_main_thread();
bool interrupt_always_raises();

}  // namespace sardonyx::python
