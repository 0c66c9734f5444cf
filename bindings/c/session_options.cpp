#include "bindings/c/session_options.h"

#include "bindings/c/entry.h"
#include "bindings/c/table.h"
#include "bindings/c/value.h"

namespace sardonyx::c_api {
namespace {

using Options = OrtSessionOptions;

void define_tuning(OrtApi& api) {
  api.SetIntraOpNumThreads = entry([](Options& options, int count) { options.threads = count; });
  api.DisablePerSessionThreads = entry([](Options& options) { options.has_own_threads = false; });
  api.EnableCpuMemArena = entry([](Options& options) { options.has_arena = true; });
  api.DisableCpuMemArena = entry([](Options& options) { options.has_arena = false; });
  api.SetSessionGraphOptimizationLevel = entry([](Options&, GraphOptimizationLevel level) {
    if (level > ORT_ENABLE_LAYOUT && level != ORT_ENABLE_ALL) {
      fail(ORT_INVALID_ARGUMENT, "there is no optimization level {}", static_cast<int>(level));
    }
  });
  api.SetInterOpNumThreads = no_effect;
  api.SetSessionExecutionMode = no_effect;
  api.EnableMemPattern = no_effect;
  api.DisableMemPattern = no_effect;
  api.SetDeterministicCompute = no_effect;
  api.AddFreeDimensionOverride = no_effect;
  api.SessionOptionsSetCustomCreateThreadFn = no_effect;
  api.SessionOptionsSetCustomThreadCreationOptions = no_effect;
  api.SessionOptionsSetCustomJoinThreadFn = no_effect;
}

void define_settings(OrtApi& api) {
  api.AddSessionConfigEntry = entry([](Options& options, std::string_view key, std::string_view value) {
    if (key.empty()) fail(ORT_INVALID_ARGUMENT, "the key is empty");
    options.settings[std::string(key)] = value;
  });
  api.HasSessionConfigEntry = entry(
      [](const Options& options, std::string_view key, int& out) { out = options.settings.contains(key); });
  api.GetSessionConfigEntry =
      entry([](const Options& options, std::string_view key, char* out, size_t& size) {
        const char* const value = find_setting(options.settings, key);
        if (value == nullptr) fail(ORT_INVALID_ARGUMENT, "there is no entry {:?}", key);
        const std::size_t capacity = std::exchange(size, text_at(value).size() + 1);
        if (out == nullptr) return;
        if (capacity < size)
          fail(ORT_INVALID_ARGUMENT, "the entry takes {} bytes, but the buffer holds {}", size, capacity);
        std::copy_n(value, size, out);
      });
  api.GetSessionOptionsConfigEntries = entry(
      [](const Options& options, OrtKeyValuePairs*& out) { out = new OrtKeyValuePairs(options.settings); });
}

void add_initializer(Options& options, std::string_view name, const OrtValue& value) {
  if (!options.initializers.emplace(name, value.tensor()).second) {
    fail(ORT_INVALID_ARGUMENT, "initializer {:?} is given twice", name);
  }
}

void define_changes_to_the_model(OrtApi& api) {
  api.AddFreeDimensionOverrideByName = entry(
      [](Options& options, std::string_view name, int64_t size) { options.dims[std::string(name)] = size; });
  api.AddInitializer = entry([](Options& options, std::string_view name, const OrtValue& value) {
    add_initializer(options, name, value);
  });
  api.AddExternalInitializers =
      entry([](Options& options, const char* const* names, const OrtValue* const* values, size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          add_initializer(options, text_at(array_at(names, count)[i]), required(array_at(values, count)[i]));
        }
      });
  api.AddExternalInitializersFromFilesInMemory =
      entry([](Options& options, const char* const* names, char* const* contents, const size_t* sizes,
               size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          const std::string_view name = text_at(array_at(names, count)[i]);
          const auto content = array_at(array_at(contents, count)[i], array_at(sizes, count)[i]);
          if (!options.external_data.emplace(name, std::as_bytes(content)).second) {
            fail(ORT_INVALID_ARGUMENT, "file {:?} is given twice", name);
          }
        }
      });
}

void define_reports(OrtApi& api) {
  api.SetOptimizedModelFilePath =
      entry([](Options& options, std::string_view path) { options.saved_model = path; });
  api.EnableProfiling =
      entry([](Options& options, std::string_view prefix) { options.profile_prefix = prefix; });
  api.DisableProfiling = entry([](Options& options) { options.profile_prefix.reset(); });

  api.SetSessionLogId = entry([](Options& options, std::string_view id) { options.log_id = id; });
  api.SetSessionLogSeverityLevel = entry([](Options& options, int level) { options.log_level = level; });
  api.SetSessionLogVerbosityLevel = no_effect;
  api.SetUserLoggingFunction = entry([](Options& options, OrtLoggingFunction function, void* parameter) {
    options.log_function = function;
    options.log_parameter = parameter;
  });
}

}  // namespace

void define_session_options(OrtApi& api) {
  api.CreateSessionOptions = entry([](Options*& out) { out = new Options; });
  api.CloneSessionOptions = entry([](const Options& options, Options*& out) { out = new Options(options); });
  api.ReleaseSessionOptions = release;
  api.SessionOptionsSetLoadCancellationFlag =
      entry([](Options& options, bool is_cancelled) { *options.is_cancelled = is_cancelled; });
  define_tuning(api);
  define_settings(api);
  define_changes_to_the_model(api);
  define_reports(api);
}

}  // namespace sardonyx::c_api
