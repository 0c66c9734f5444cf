#include "bindings/c/environment.h"

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "bindings/c/entry.h"
#include "bindings/c/memory.h"
#include "bindings/c/table.h"

struct OrtThreadingOptions {
  int threads = 0;
};

/// Sessions size their own arenas.
struct OrtArenaCfg {};

namespace sardonyx::c_api {
namespace {

std::mutex environment_mutex;
OrtEnv* environment = nullptr;

OrtEnv* share_environment(Logger logger, const OrtThreadingOptions* threading) {
  const std::scoped_lock lock(environment_mutex);
  if (environment == nullptr) {
    environment = new OrtEnv{std::move(logger)};
    if (threading != nullptr) environment->threads = threading->threads;
  }
  ++environment->references;
  return environment;
}

void release_environment(OrtEnv* released) {
  const std::scoped_lock lock(environment_mutex);
  if (released == nullptr || released != environment) return;
  if (--environment->references == 0) delete std::exchange(environment, nullptr);
}

std::string id_of(const char* id) { return id != nullptr ? id : ""; }

void define_creation(OrtApi& api) {
  api.CreateEnv = entry([](OrtLoggingLevel level, const char* id, OrtEnv*& out) {
    out = share_environment({level, id_of(id)}, nullptr);
  });
  api.CreateEnvWithCustomLogger =
      entry([](OrtLoggingFunction log, void* parameter, OrtLoggingLevel level, const char* id, OrtEnv*& out) {
        out = share_environment({level, id_of(id), log, parameter}, nullptr);
      });
  api.CreateEnvWithGlobalThreadPools =
      entry([](OrtLoggingLevel level, const char* id, const OrtThreadingOptions* threading, OrtEnv*& out) {
        out = share_environment({level, id_of(id)}, threading);
      });
  api.CreateEnvWithCustomLoggerAndGlobalThreadPools =
      entry([](OrtLoggingFunction log, void* parameter, OrtLoggingLevel level, const char* id,
               const OrtThreadingOptions* threading,
               OrtEnv*& out) { out = share_environment({level, id_of(id), log, parameter}, threading); });
  api.CreateEnvWithOptions = entry([](const OrtEnvCreationOptions& options, OrtEnv*& out) {
    out = share_environment({logging_level(options.logging_severity_level), id_of(options.log_id),
                             options.custom_logging_function, options.custom_logging_param},
                            options.threading_options);
  });
  api.ReleaseEnv = release_environment;

  api.UpdateEnvWithCustomLogLevel =
      entry([](OrtEnv& env, OrtLoggingLevel level) { env.logger.level = level; });
  api.EnableTelemetryEvents = no_effect;
  api.DisableTelemetryEvents = no_effect;
  api.SetLanguageProjection = no_effect;
}

void define_threading_options(OrtApi& api) {
  api.CreateThreadingOptions = entry([](OrtThreadingOptions*& out) { out = new OrtThreadingOptions; });
  api.ReleaseThreadingOptions = release;
  api.SetGlobalIntraOpNumThreads =
      entry([](OrtThreadingOptions& options, int count) { options.threads = count; });
  api.SetGlobalInterOpNumThreads = no_effect;
  api.SetGlobalSpinControl = no_effect;
  api.SetGlobalDenormalAsZero = no_effect;
  api.SetGlobalIntraOpThreadAffinity = no_effect;
  api.SetGlobalCustomCreateThreadFn = no_effect;
  api.SetGlobalCustomThreadCreationOptions = no_effect;
  api.SetGlobalCustomJoinThreadFn = no_effect;
}

auto find_allocator(OrtEnv& env, const OrtMemoryInfo& memory) {
  return std::ranges::find_if(env.allocators, [&](const auto& allocator) {
    const OrtMemoryInfo& own = memory_of(*allocator);
    return own.device == memory.device && own.device_memory == memory.device_memory && own.id == memory.id;
  });
}

void register_allocator(OrtEnv& env, std::shared_ptr<OrtAllocator> allocator) {
  const OrtMemoryInfo& memory = memory_of(*allocator);
  require_cpu(memory);
  const std::scoped_lock lock(environment_mutex);
  if (const auto old = find_allocator(env, memory); old != env.allocators.end()) env.allocators.erase(old);
  env.allocators.push_back(std::move(allocator));
}

void define_shared_allocators(OrtApi& api) {
  api.CreateArenaCfg = entry([](size_t, int, int, int, OrtArenaCfg*& out) { out = new OrtArenaCfg; });
  api.CreateArenaCfgV2 =
      entry([](const char* const*, const size_t*, size_t, OrtArenaCfg*& out) { out = new OrtArenaCfg; });
  api.ReleaseArenaCfg = release;

  api.CreateAndRegisterAllocator = entry([](OrtEnv& env, const OrtMemoryInfo& memory, const OrtArenaCfg*) {
    register_allocator(env, std::make_shared<HeapAllocator>(memory));
  });
  api.CreateAndRegisterAllocatorV2 =
      entry([](OrtEnv& env, std::string_view provider, const OrtMemoryInfo& memory, const OrtArenaCfg*,
               const char* const*, const char* const*, size_t) {
        if (provider != kCpuProvider) fail(ORT_INVALID_ARGUMENT, "there is no provider {:?}", provider);
        register_allocator(env, std::make_shared<HeapAllocator>(memory));
      });
  api.RegisterAllocator = entry([](OrtEnv& env, OrtAllocator& allocator) {
    register_allocator(env, {&allocator, [](OrtAllocator*) {}});
  });
  api.UnregisterAllocator = entry([](OrtEnv& env, const OrtMemoryInfo& memory) {
    const std::scoped_lock lock(environment_mutex);
    const auto found = find_allocator(env, memory);
    if (found == env.allocators.end())
      fail(ORT_INVALID_ARGUMENT, "no allocator is registered for that memory");
    env.allocators.erase(found);
  });
  api.GetSharedAllocator = entry([](OrtEnv& env, const OrtMemoryInfo& memory, OrtAllocator*& out) {
    const std::scoped_lock lock(environment_mutex);
    const auto found = find_allocator(env, memory);
    OrtAllocator* const fallback =
        memory.device == OrtMemoryInfoDeviceType_CPU ? &default_allocator() : nullptr;
    out = found != env.allocators.end() ? found->get() : fallback;
  });
}

}  // namespace

OrtLoggingLevel logging_level(int level) {
  if (level < ORT_LOGGING_LEVEL_VERBOSE || level > ORT_LOGGING_LEVEL_FATAL) {
    fail(ORT_INVALID_ARGUMENT, "the logging level must be from 0 to 4, but is {}", level);
  }
  return static_cast<OrtLoggingLevel>(level);
}

void Logger::write(OrtLoggingLevel severity, const std::string& message) const {
  if (severity < level) return;
  if (function != nullptr) return function(parameter, severity, "sardonyx", id.c_str(), "", message.c_str());
  std::fprintf(stderr, "[%c:sardonyx:%s] %s\n", "VIWEF"[severity], id.c_str(), message.c_str());
}

void define_environment(OrtApi& api) {
  define_creation(api);
  define_threading_options(api);
  define_shared_allocators(api);
}

}  // namespace sardonyx::c_api
