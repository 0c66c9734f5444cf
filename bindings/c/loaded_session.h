#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "bindings/as_onnx_runtime.h"
#include "bindings/c/memory.h"
#include "bindings/c/profile.h"
#include "bindings/c/task_queue.h"
#include "bindings/session_pool.h"
#include "sardonyx/model.h"

namespace sardonyx::c_api {

/// A model with the options that it was loaded with. Any thread may use it.
struct LoadedSession {
  LoadedSession(Model loaded, const OrtSessionOptions& options, int threads);

  /// The outputs, with what the file leaves out of their types and shapes inferred.
  const std::vector<ValueInfo>& completed_outputs() const;

  Model model;
  std::map<std::string, std::int64_t> dims;
  /// With the sizes of `dims` in place of their symbols.
  std::vector<ValueInfo> inputs, overridable_inputs, outputs;
  /// Each output that the library can write over an input, with that input.
  std::map<std::string, std::string> past_of;
  OrtMemoryInfo memory;
  std::unique_ptr<Profile> profile;
  bindings::SessionPool pool;
  TaskQueue asynchronous_runs;

 private:
  mutable std::once_flag inferred_;
  mutable std::vector<ValueInfo> completed_outputs_;
};

using bindings::find_named;

}  // namespace sardonyx::c_api

struct OrtSession {
  /// A run that is queued keeps it alive.
  std::shared_ptr<sardonyx::c_api::LoadedSession> loaded;
};
