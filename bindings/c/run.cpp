#include "bindings/c/run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <stop_token>

#include "bindings/c/entry.h"
#include "bindings/c/key_value_pairs.h"
#include "bindings/c/table.h"

struct OrtRunOptions {
  std::stop_token stop_token() const {
    const std::scoped_lock lock(mutex);
    return stop.get_token();
  }

  int log_level = -1;
  int verbosity = 0;
  std::string tag;
  sardonyx::c_api::Settings settings;
  /// Guards `stop`, which another thread may trigger or replace during a run.
  mutable std::mutex mutex;
  std::stop_source stop;
};

namespace sardonyx::c_api {
namespace {

using Bytes = std::span<const std::byte>;

bool overlap(Bytes a, Bytes b) {
  const std::less<> before;
  return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
}

bool overlap(Bytes bytes, const Value& value) {
  if (value.is_tensor()) return overlap(bytes, value.tensor().bytes());
  return value.is_sequence() &&
         std::ranges::any_of(value.sequence().items, [&](const Value& item) { return overlap(bytes, item); });
}

// The library holds an input to the model's own sizes, and knows nothing of those that the options gave.
void check_given_sizes(const LoadedSession& session, const std::vector<NamedValue>& inputs) {
  const auto fits = [](int64_t size, const Dimension& wanted) { return wanted.size.value_or(size) == size; };
  for (const auto& [name, value] : inputs) {
    const ValueInfo* declared = find_named(session.inputs, name);
    if (declared == nullptr || !declared->shape || declared->shape->empty() || !value.is_tensor()) continue;
    if (!std::ranges::equal(value.shape(), *declared->shape, fits)) {
      fail(ORT_INVALID_ARGUMENT, "input {:?} must have shape {}, but has {}", name,
           to_string(*declared->shape), value.shape());
    }
  }
}

/// Whether the input is a KV cache, or other state, which the output would update in place.
bool is_its_past(const LoadedSession& session, const WantedOutput& output, const NamedValue& input) {
  const auto past = session.past_of.find(output.name);
  return past != session.past_of.end() && past->second == input.name && input.value.is_tensor() &&
         input.value.tensor().bytes().data() == output.destination->bytes().data();
}

/// Whether the run can write straight into the destination. If not, its result is copied there.
bool is_writable(const LoadedSession& session, const WantedOutput& output,
                 const std::vector<NamedValue>& inputs, const std::vector<OutputBuffer>& taken) {
  const std::optional<StoredTensor>& tensor = output.destination;
  if (!tensor || tensor->type() == ElementType::String || tensor->is_packed() || !tensor->is_aligned())
    return false;
  const auto is_in_the_way = [&](const NamedValue& input) {
    return overlap(tensor->bytes(), input.value) && !is_its_past(session, output, input);
  };
  return std::ranges::none_of(inputs, is_in_the_way) &&
         std::ranges::none_of(
             taken, [&](const OutputBuffer& other) { return overlap(tensor->bytes(), other.bytes); });
}

RunOptions options_for(const LoadedSession& session, const std::vector<WantedOutput>& wanted,
                       const std::vector<NamedValue>& inputs) {
  RunOptions options;
  for (const WantedOutput& output : wanted) {
    const auto& [name, destination] = output;
    if (std::ranges::find(options.outputs, name) != options.outputs.end()) continue;
    options.outputs.push_back(name);
    if (is_writable(session, output, inputs, options.buffers)) {
      options.buffers.emplace_back(name, destination->type(), destination->bytes());
    }
  }
  return options;
}

// Callers write into their outputs, so no two may share memory.
OrtValue result_of(const LoadedSession& session, const Value& value, const std::string& name,
                   const std::vector<OrtValue>& earlier) {
  if (!value.has_value()) {
    ValueType type = find_named(session.outputs, name)->type;
    type.optional = false;
    return {.absent = type};
  }
  const bool is_shared = value.is_tensor() && std::ranges::any_of(earlier, [&](const OrtValue& other) {
                           return other.stored && overlap(other.stored->bytes(), value);
                         });
  return OrtValue::of(is_shared ? value.tensor().clone() : value, session.memory);
}

void deliver(const OrtValue& result, const std::string& name, const StoredTensor& destination) {
  try {
    destination.copy_from(result.tensor());
  } catch (const Failure& failure) {
    fail(failure.code(), "output {:?}: {}", name, failure.what());
  }
}

/// The arguments of Run and RunAsync. It copies the names, and shares the values.
class Request {
 public:
  Request(const char* const* input_names, const OrtValue* const* inputs, std::size_t input_count,
          const char* const* output_names, std::size_t output_count, OrtValue** outputs)
      : outputs_(array_at(outputs, output_count)) {
    inputs_.reserve(input_count);
    for (std::size_t i = 0; i < input_count; ++i) {
      inputs_.push_back({std::string(text_at(array_at(input_names, input_count)[i])),
                         required(array_at(inputs, input_count)[i]).content()});
    }
    wanted_.reserve(output_count);
    for (std::size_t i = 0; i < output_count; ++i) {
      wanted_.push_back({std::string(text_at(array_at(output_names, output_count)[i])),
                         outputs_[i] != nullptr ? outputs_[i]->stored : std::nullopt});
    }
  }

  /// If it throws, the array of outputs is as it was.
  void fulfil(LoadedSession& session, const OrtRunOptions* options) {
    std::vector<OrtValue> results = run(session, options, inputs_, wanted_);
    std::vector<std::unique_ptr<OrtValue>> made(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (outputs_[i] == nullptr) made[i] = std::make_unique<OrtValue>(std::move(results[i]));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (made[i]) {
        outputs_[i] = made[i].release();
      } else if (!wanted_[i].destination) {
        *outputs_[i] = std::move(results[i]);
      }
    }
  }

 private:
  std::span<OrtValue*> outputs_;
  std::vector<NamedValue> inputs_;
  std::vector<WantedOutput> wanted_;
};

void define_run_options(OrtApi& api) {
  using Options = OrtRunOptions;
  api.CreateRunOptions = entry([](Options*& out) { out = new Options; });
  api.ReleaseRunOptions = release;
  api.RunOptionsSetTerminate = entry([](Options& options) {
    const std::scoped_lock lock(options.mutex);
    options.stop.request_stop();
  });
  api.RunOptionsUnsetTerminate = entry([](Options& options) {
    const std::scoped_lock lock(options.mutex);
    if (options.stop.stop_requested()) options.stop = {};
  });

  api.RunOptionsSetRunTag =
      entry([](Options& options, const char* tag) { options.tag = tag != nullptr ? tag : ""; });
  api.RunOptionsGetRunTag =
      entry([](const Options& options, const char*& out) { out = options.tag.c_str(); });
  api.RunOptionsSetRunLogSeverityLevel =
      entry([](Options& options, int level) { options.log_level = level; });
  api.RunOptionsGetRunLogSeverityLevel =
      entry([](const Options& options, int& out) { out = options.log_level; });
  api.RunOptionsSetRunLogVerbosityLevel =
      entry([](Options& options, int level) { options.verbosity = level; });
  api.RunOptionsGetRunLogVerbosityLevel =
      entry([](const Options& options, int& out) { out = options.verbosity; });

  api.AddRunConfigEntry = entry([](Options& options, std::string_view key, std::string_view value) {
    if (key.empty()) fail(ORT_INVALID_ARGUMENT, "the key is empty");
    options.settings[std::string(key)] = value;
  });
  api.GetRunConfigEntry = [](const Options* options, const char* key) noexcept {
    return options != nullptr && key != nullptr ? find_setting(options->settings, key) : nullptr;
  };
}

}  // namespace

std::vector<OrtValue> run(LoadedSession& session, const OrtRunOptions* options,
                          const std::vector<NamedValue>& inputs, const std::vector<WantedOutput>& wanted) {
  if (wanted.empty()) fail(ORT_INVALID_ARGUMENT, "no output is asked for");
  for (const WantedOutput& output : wanted) {
    if (find_named(session.outputs, output.name) == nullptr) {
      fail(ORT_INVALID_ARGUMENT, "there is no output {:?}", output.name);
    }
  }
  if (!session.dims.empty()) check_given_sizes(session, inputs);

  RunOptions run_options = options_for(session, wanted, inputs);
  if (options != nullptr) run_options.stop = options->stop_token();
  const Outputs outputs = session.pool.run(inputs, run_options);
  if (options != nullptr && options->settings.contains("memory.enable_memory_arena_shrinkage")) {
    session.pool.release_memory();
  }

  std::vector<OrtValue> results;
  results.reserve(wanted.size());
  for (const auto& [name, destination] : wanted) {
    results.push_back(result_of(session, outputs[name], name, results));
    if (destination) deliver(results.back(), name, *destination);
  }
  return results;
}

void define_runs(OrtApi& api) {
  define_run_options(api);
  api.Run = entry([](OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
                     const OrtValue* const* inputs, size_t input_count, const char* const* output_names,
                     size_t output_count, OrtValue** outputs) {
    Request(input_names, inputs, input_count, output_names, output_count, outputs)
        .fulfil(*session.loaded, options);
  });
  api.RunAsync =
      entry([](OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
               const OrtValue* const* inputs, size_t input_count, const char* const* output_names,
               size_t output_count, OrtValue** outputs, RunAsyncCallbackFn callback, void* user_data) {
        required(callback);
        Request request(input_names, inputs, input_count, output_names, output_count, outputs);
        session.loaded->asynchronous_runs.push(
            [=, loaded = session.loaded, queued = std::move(request)]() mutable {
              OrtStatus* status = nullptr;
              try {
                // The request goes before the callback, after which the caller may destroy the values'
                // allocator.
                Request(std::move(queued)).fulfil(*loaded, options);
              } catch (...) {
                status = current_status(nullptr);
              }
              loaded.reset();
              callback(user_data, outputs, status == nullptr ? output_count : 0, status);
            });
      });
}

}  // namespace sardonyx::c_api
