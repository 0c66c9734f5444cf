#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace sardonyx::python {

/// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  // Before Python 3.14, a daemon thread that asks for the GIL during exit is ended by unwinding its stack,
  // which would abort the process here. So the thread stays where it is, as it does in later versions.
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace sardonyx::python
