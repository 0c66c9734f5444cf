#include "bindings/c/loaded_session.h"

#include <set>

#include "bindings/c/session_options.h"
#include "bindings/c/status.h"
#include "sardonyx/error.h"
#include "sardonyx/inspection.h"

namespace sardonyx::c_api {
namespace {

Program compile(const Model& model, int threads) {
  try {
    return model.compile({.threads = threads});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    const std::set<std::string> unknown = inspect(model).unsupported_operators;
    if (unknown.empty()) throw;
    // We have all of ONNX's own operators, so a name without a domain is a fault of the model.
    const bool has_domain = unknown.begin()->find('.') != std::string::npos;
    throw Failure(has_domain ? ORT_FAIL : ORT_INVALID_GRAPH, error.what());
  }
}

SessionOptions recording_to(Profile* profile) {
  if (profile == nullptr) return {};
  return {
      .observer = [profile](const Step& step, double milliseconds) { profile->record(step, milliseconds); }};
}

}  // namespace

LoadedSession::LoadedSession(Model loaded, const OrtSessionOptions& options, int threads)
    : model(std::move(loaded)),
      dims(options.dims),
      inputs(bindings::with_sizes(model.inputs(), dims)),
      overridable_inputs(bindings::overridable_inputs(model)),
      outputs(bindings::with_sizes(model.outputs(), dims)),
      memory{.allocator = options.has_arena ? OrtArenaAllocator : OrtDeviceAllocator},
      profile(options.profile_prefix ? std::make_unique<Profile>(*options.profile_prefix) : nullptr),
      pool(compile(model, threads), recording_to(profile.get())) {
  for (const StatePair& pair : model.state_pairs()) past_of[pair.output] = pair.input;
}

const std::vector<ValueInfo>& LoadedSession::completed_outputs() const {
  std::call_once(inferred_, [&] { completed_outputs_ = bindings::completed_outputs(model, dims); });
  return completed_outputs_;
}

}  // namespace sardonyx::c_api
