#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sardonyx::c_api {

inline constexpr char kCpuProvider[] = "CPUExecutionProvider";

/// Throws unless the number is one.
OrtLoggingLevel logging_level(int level);

struct Logger {
  /// To `function`, or without one to standard error.
  void write(OrtLoggingLevel severity, const std::string& message) const;

  OrtLoggingLevel level = ORT_LOGGING_LEVEL_WARNING;
  std::string id;
  OrtLoggingFunction function = nullptr;
  void* parameter = nullptr;
};

}  // namespace sardonyx::c_api

/// A process has one at a time. Whoever creates another gets the same, and must release it too.
struct OrtEnv {
  sardonyx::c_api::Logger logger;
  /// For the sessions that give up their own threads. Absent if it was made without global thread pools.
  std::optional<int> threads;
  /// Those that were registered. Only `GetSharedAllocator` uses them.
  std::vector<std::shared_ptr<OrtAllocator>> allocators;
  int references = 0;
};
