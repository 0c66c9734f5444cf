#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "sardonyx/error.h"
#include "sardonyx/program.h"

namespace sardonyx::python {

/// A session whose state ties it to one stream of runs. Using it from two threads at once is an error.
class StatefulSession {
  struct GiveBack {
    std::atomic_flag* busy;
    void operator()(Session*) const { busy->clear(); }
  };

 public:
  StatefulSession(const Program& program, SessionOptions options)
      : session_(program.session(std::move(options))) {}

  /// For as long as the result lives. Waiting for it instead could hang a child that was forked during a run.
  std::unique_ptr<Session, GiveBack> exclusive() {
    if (busy_.test_and_set())
      throw Error(ErrorKind::InvalidInput, "a session with state serves one thread at a time, and is in use");
    return {&session_, GiveBack{&busy_}};
  }

  Outputs run(const std::vector<NamedValue>& inputs, const RunOptions& options) {
    return exclusive()->run(inputs, options);
  }
  void release_memory() { exclusive()->release_memory(); }

 private:
  Session session_;
  std::atomic_flag busy_;
};

}  // namespace sardonyx::python
