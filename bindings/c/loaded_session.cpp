#include "bindings/c/loaded_session.h"

#include <algorithm>
#include <set>

#include "bindings/c/session_options.h"
#include "bindings/c/status.h"
#include "sardonyx/error.h"
#include "sardonyx/inspection.h"

namespace sardonyx::c_api {
namespace {

std::vector<ValueInfo> with_sizes(std::vector<ValueInfo> values, const std::map<std::string, int64_t>& dims) {
  for (ValueInfo& value : values) {
    if (!value.shape) continue;
    for (Dimension& dimension : *value.shape) {
      const auto given = dims.find(dimension.expression);
      if (!dimension.size && given != dims.end()) dimension = {given->second};
    }
  }
  return values;
}

std::set<std::string> symbols_of(const std::vector<ValueInfo>& values) {
  std::set<std::string> symbols;
  for (const ValueInfo& value : values) {
    if (!value.shape) continue;
    for (const Dimension& dimension : *value.shape) symbols.insert(dimension.expression);
  }
  return symbols;
}

std::vector<ValueInfo> inferred_values(const Model& model) {
  try {
    return model.infer_shapes().values;
  } catch (const Error&) {
    return {};  // A run reports the contradiction, if it meets it.
  }
}

// Exporters leave stale sizes on outputs, and inference carries those back to the inputs and on to the rest.
bool narrows_an_input(const std::vector<ValueInfo>& inferred, const std::vector<ValueInfo>& inputs) {
  return std::ranges::any_of(inputs, [&](const ValueInfo& input) {
    const ValueInfo* found = find_named(inferred, input.name);
    if (found == nullptr || !found->shape || !input.shape) return false;
    return !std::ranges::equal(*input.shape, *found->shape, {}, &Dimension::size, &Dimension::size);
  });
}

bool is_open(const Dimension& dimension) { return !dimension.size; }

bool is_incomplete(const ValueInfo& value) {
  if (value.type.kind == ValueKind::Unknown) return true;
  return value.type.kind == ValueKind::Tensor && (!value.shape || std::ranges::any_of(*value.shape, is_open));
}

// Callers know a size as a number or as a symbol of the inputs, never as an expression.
void complete(ValueInfo& declared, const ValueInfo& inferred, const std::set<std::string>& symbols) {
  if (declared.type.kind == ValueKind::Unknown) declared.type = inferred.type;
  if (!inferred.shape) return;
  if (!declared.shape) declared.shape.emplace(inferred.shape->size());
  if (declared.shape->size() != inferred.shape->size()) return;
  for (std::size_t axis = 0; axis < declared.shape->size(); ++axis) {
    Dimension& dimension = (*declared.shape)[axis];
    const Dimension& found = (*inferred.shape)[axis];
    const bool gives_a_name = dimension.expression.empty() && symbols.contains(found.expression);
    if (is_open(dimension) && (found.size || gives_a_name)) dimension = found;
  }
}

// Up to IR version 3 every initializer had to be listed as an input, so that says nothing.
std::vector<ValueInfo> overridable_inputs_of(const Model& model) {
  return model.metadata().ir_version > 3 ? model.optional_inputs() : std::vector<ValueInfo>();
}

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
      inputs(with_sizes(model.inputs(), dims)),
      overridable_inputs(overridable_inputs_of(model)),
      outputs(with_sizes(model.outputs(), dims)),
      memory{.allocator = options.has_arena ? OrtArenaAllocator : OrtDeviceAllocator},
      profile(options.profile_prefix ? std::make_unique<Profile>(*options.profile_prefix) : nullptr),
      pool(compile(model, threads), recording_to(profile.get())) {
  for (const StatePair& pair : model.state_pairs()) past_of[pair.output] = pair.input;
}

const std::vector<ValueInfo>& LoadedSession::completed_outputs() const {
  if (std::ranges::none_of(outputs, is_incomplete)) return outputs;
  std::call_once(inferred_, [&] {
    completed_outputs_ = outputs;
    std::vector<ValueInfo> inferred = with_sizes(inferred_values(model), dims);
    if (narrows_an_input(inferred, inputs)) {
      for (ValueInfo& value : inferred) {
        if (value.shape) std::ranges::fill(*value.shape, Dimension());
      }
    }
    const std::set<std::string> symbols = symbols_of(inputs);
    for (ValueInfo& output : completed_outputs_) {
      if (const ValueInfo* found = find_named(inferred, output.name)) complete(output, *found, symbols);
    }
  });
  return completed_outputs_;
}

const ValueInfo* find_named(const std::vector<ValueInfo>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &ValueInfo::name);
  return found != values.end() ? &*found : nullptr;
}

}  // namespace sardonyx::c_api
