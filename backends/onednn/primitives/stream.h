// Makes and runs oneDNN's primitives on our threads.
#pragma once

#include "backends/onednn/primitives/dnnl.h"
#include "core/function_ref.h"

namespace sardonyx::onednn {

const dnnl::engine& engine();

/// Into how many tasks to cut a primitive: one for each thread, or more where those would be too long to wait
/// for when a run is cancelled.
int task_count(double multiplications);

/// Calls `create`, in which oneDNN makes descriptors or primitives of that many tasks.
void create_for_tasks(int tasks, FunctionRef<void()> create);

class Stream {
 public:
  /// For primitives of that many tasks.
  explicit Stream(int tasks);

  /// Returns whether any operation in `work` was invalid in IEEE 754's sense, as a maximum with NaN is.
  bool execute(FunctionRef<void(dnnl::stream&)> work);

 private:
  int tasks_;
  dnnl::stream stream_;
};

}  // namespace sardonyx::onednn
