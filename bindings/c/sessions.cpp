// Making a session, and asking what its model takes and gives.
#include <algorithm>
#include <fstream>

#include "bindings/c/entry.h"
#include "bindings/c/environment.h"
#include "bindings/c/loaded_session.h"
#include "bindings/c/session_options.h"
#include "bindings/c/table.h"
#include "bindings/c/type_info.h"
#include "sardonyx/inspection.h"

/// Each session packs its own weights.
struct OrtPrepackedWeightsContainer {};

namespace sardonyx::c_api {
namespace {

namespace fs = std::filesystem;
using Bytes = std::span<const std::byte>;

Model load(const fs::path& path, const LoadOptions& options) {
  if (std::error_code error; !fs::exists(path, error))
    fail(ORT_NO_SUCHFILE, "there is no file {:?}", path.string());
  return bindings::load_file(path, options);
}

Model load(Bytes bytes, const LoadOptions& options) { return Model::load(bytes, options); }

template <class Source>
Model load(const Source& source, const OrtSessionOptions& options) {
  LoadOptions load_options{.external_data = options.external_data};
  if (const char* folder =
          find_setting(options.settings, "session.model_external_initializers_file_folder_path")) {
    load_options.external_data_folder = folder;
  }
  for (const auto& [name, stored] : options.initializers) load_options.initializers[name] = stored.tensor();
  return load(source, load_options);
}

void write_file(const fs::path& path, Bytes content) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(content.data()), std::ssize(content));
  file.close();
  if (!file) fail(ORT_FAIL, "cannot write {}", path.string());
}

// Programs load the optimised model at their next start. Ours is optimised when it is loaded, so a copy
// serves.
void save(Bytes source, const fs::path& target) { write_file(target, source); }

void save(const fs::path& source, const fs::path& target) {
  if (std::error_code error; fs::equivalent(source, target, error)) return;
  const ModelFiles files = with_shapes(source, {}, target);
  write_file(target, std::as_bytes(std::span(files.model)));
  if (!files.data_path.empty()) write_file(files.data_path, std::as_bytes(std::span(files.data)));
}

Logger logger_for(const OrtEnv& env, const OrtSessionOptions& options) {
  Logger logger = env.logger;
  if (options.log_level != -1) logger.level = logging_level(options.log_level);
  if (!options.log_id.empty()) logger.id = options.log_id;
  if (options.log_function == nullptr) return logger;
  return {logger.level, logger.id, options.log_function, options.log_parameter};
}

int threads_for(const OrtEnv& env, const OrtSessionOptions& options) {
  if (!options.has_own_threads && !env.threads) {
    fail(ORT_FAIL, "a session without threads of its own needs an environment with global thread pools");
  }
  return std::max(0, options.has_own_threads ? options.threads : *env.threads);
}

template <class Source>
OrtSession* create_session(const OrtEnv& env, const Source& source, const OrtSessionOptions* given) {
  const OrtSessionOptions options = given != nullptr ? *given : OrtSessionOptions();
  const auto check_cancelled = [&] {
    if (*options.is_cancelled) fail(ORT_MODEL_LOAD_CANCELED, "the loading was cancelled");
  };
  if (!options.saved_model.empty() && !options.initializers.empty()) {
    fail(ORT_NOT_IMPLEMENTED, "a saved model would lack the replaced initializers");
  }
  const Logger logger = logger_for(env, options);
  const Model model = load(source, options);
  check_cancelled();
  for (const std::string& warning : model.warnings()) logger.write(ORT_LOGGING_LEVEL_WARNING, warning);
  auto loaded = std::make_shared<LoadedSession>(model, options, threads_for(env, options));
  check_cancelled();
  if (!options.saved_model.empty()) save(source, options.saved_model);
  logger.write(ORT_LOGGING_LEVEL_INFO, fmt::format("Sardonyx has loaded {:?}", model.metadata().graph_name));
  return new OrtSession{std::move(loaded)};
}

Bytes bytes_at(const void* data, std::size_t size) {
  return array_at(static_cast<const std::byte*>(data), size);
}

void define_creation(OrtApi& api) {
  using Container = OrtPrepackedWeightsContainer;
  api.CreateSession =
      entry([](const OrtEnv& env, std::string_view path, const OrtSessionOptions* options, OrtSession*& out) {
        out = nullptr;
        out = create_session(env, fs::path(path), options);
      });
  api.CreateSessionFromArray = entry([](const OrtEnv& env, const void* data, size_t size,
                                        const OrtSessionOptions* options, OrtSession*& out) {
    out = nullptr;
    out = create_session(env, bytes_at(data, size), options);
  });
  api.CreateSessionWithPrepackedWeightsContainer =
      entry([](const OrtEnv& env, std::string_view path, const OrtSessionOptions* options, Container*,
               OrtSession*& out) { out = create_session(env, fs::path(path), options); });
  api.CreateSessionFromArrayWithPrepackedWeightsContainer =
      entry([](const OrtEnv& env, const void* data, size_t size, const OrtSessionOptions* options, Container*,
               OrtSession*& out) { out = create_session(env, bytes_at(data, size), options); });
  api.ReleaseSession = release;
  api.CreatePrepackedWeightsContainer = entry([](Container*& out) { out = new Container; });
  api.ReleasePrepackedWeightsContainer = release;
}

const ValueInfo& item(const std::vector<ValueInfo>& values, std::size_t index) {
  if (index >= values.size()) fail(ORT_FAIL, "there is no value {}: there are {}", index, values.size());
  return values[index];
}

/// The questions that can be asked alike of the inputs, the overridable ones and the outputs.
template <std::vector<ValueInfo> LoadedSession::* List>
struct Questions {
  static const std::vector<ValueInfo>& of(const OrtSession& session) { return (*session.loaded).*List; }

  template <class T>
  static void answer_each(const OrtSession& session, T* first, std::size_t count, T answer) {
    if (count != of(session).size()) {
      fail(ORT_INVALID_ARGUMENT, "there are {} values, but the array is for {}", of(session).size(), count);
    }
    std::ranges::fill(array_at(first, count), answer);
  }

  static auto count() {
    return entry([](const OrtSession& session, size_t& out) { out = of(session).size(); });
  }
  static auto name() {
    return entry([](const OrtSession& session, size_t index, OrtAllocator& allocator, char*& out) {
      out = allocate_text(allocator, item(of(session), index).name).release();
    });
  }
  static auto type() {
    return entry([](const OrtSession& session, size_t index, OrtTypeInfo*& out) {
      out = new OrtTypeInfo(type_info(item(of(session), index)));
    });
  }
  static auto memory() {
    return entry([](const OrtSession& session, const OrtMemoryInfo** out, size_t count) {
      answer_each<const OrtMemoryInfo*>(session, out, count, &session.loaded->memory);
    });
  }
  static auto device() {
    return entry([](const OrtSession& session, const OrtEpDevice** out, size_t count) {
      answer_each<const OrtEpDevice*>(session, out, count, nullptr);
    });
  }
};

void define_questions(OrtApi& api) {
  using Inputs = Questions<&LoadedSession::inputs>;
  api.SessionGetInputCount = Inputs::count();
  api.SessionGetInputName = Inputs::name();
  api.SessionGetInputTypeInfo = Inputs::type();
  api.SessionGetMemoryInfoForInputs = Inputs::memory();
  api.SessionGetEpDeviceForInputs = Inputs::device();

  using Overridable = Questions<&LoadedSession::overridable_inputs>;
  api.SessionGetOverridableInitializerCount = Overridable::count();
  api.SessionGetOverridableInitializerName = Overridable::name();
  api.SessionGetOverridableInitializerTypeInfo = Overridable::type();

  using Results = Questions<&LoadedSession::outputs>;
  api.SessionGetOutputCount = Results::count();
  api.SessionGetOutputName = Results::name();
  api.SessionGetMemoryInfoForOutputs = Results::memory();
  api.SessionGetEpDeviceForOutputs = Results::device();
  api.SessionGetOutputTypeInfo = entry([](const OrtSession& session, size_t index, OrtTypeInfo*& out) {
    out = new OrtTypeInfo(type_info(item(session.loaded->completed_outputs(), index)));
  });

  api.SessionEndProfiling = entry([](OrtSession& session, OrtAllocator& allocator, char*& out) {
    out = allocate_text(allocator, session.loaded->profile ? session.loaded->profile->end() : "").release();
  });
  api.SessionGetProfilingStartTimeNs = entry([](const OrtSession& session, uint64_t& out) {
    out = session.loaded->profile ? session.loaded->profile->start_time() : 0;
  });
}

}  // namespace

void define_sessions(OrtApi& api) {
  define_creation(api);
  define_questions(api);
}

}  // namespace sardonyx::c_api
