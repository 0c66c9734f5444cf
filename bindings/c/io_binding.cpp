#include <algorithm>

#include "bindings/c/entry.h"
#include "bindings/c/run.h"
#include "bindings/c/table.h"

struct OrtIoBinding {
  struct Bound {
    std::string name;
    OrtValue value;
    /// For an output: the run writes into `value`, rather than replacing it.
    bool is_destination = false;
  };

  std::shared_ptr<const sardonyx::c_api::LoadedSession> session;
  std::vector<Bound> inputs;
  /// RunWithBinding takes a const binding, and leaves its results here.
  mutable std::vector<Bound> outputs;
};

namespace sardonyx::c_api {
namespace {

using Bound = OrtIoBinding::Bound;

// A name that is bound again keeps its place.
void bind(std::vector<Bound>& list, Bound bound) {
  if (const auto old = std::ranges::find(list, bound.name, &Bound::name); old != list.end()) {
    *old = std::move(bound);
  } else {
    list.push_back(std::move(bound));
  }
}

void run_with(LoadedSession& session, const OrtRunOptions* options, const OrtIoBinding& binding) {
  std::vector<NamedValue> inputs;
  inputs.reserve(binding.inputs.size());
  for (const Bound& input : binding.inputs) inputs.push_back({input.name, input.value.content()});
  std::vector<WantedOutput> wanted;
  wanted.reserve(binding.outputs.size());
  for (const auto& [name, value, is_destination] : binding.outputs) {
    wanted.push_back({name, is_destination ? value.stored : std::nullopt});
  }

  std::vector<OrtValue> results = run(session, options, inputs, wanted);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!binding.outputs[i].is_destination) binding.outputs[i].value = std::move(results[i]);
  }
}

}  // namespace

void define_io_binding(OrtApi& api) {
  api.CreateIoBinding =
      entry([](OrtSession& session, OrtIoBinding*& out) { out = new OrtIoBinding{session.loaded}; });
  api.ReleaseIoBinding = release;
  api.RunWithBinding =
      entry([](OrtSession& session, const OrtRunOptions* options, const OrtIoBinding& binding) {
        run_with(*session.loaded, options, binding);
      });

  api.BindInput = entry([](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    if (find_named(binding.session->inputs, name) == nullptr &&
        find_named(binding.session->overridable_inputs, name) == nullptr) {
      fail(ORT_FAIL, "there is no input {:?}", name);
    }
    bind(binding.inputs, {std::string(name), value});
  });
  api.BindOutput = entry([](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    bind(binding.outputs, {std::string(name), value, value.stored.has_value()});
  });
  api.BindOutputToDevice =
      entry([](OrtIoBinding& binding, std::string_view name, const OrtMemoryInfo& memory) {
        require_cpu(memory);
        bind(binding.outputs, {std::string(name)});
      });
  api.ClearBoundInputs = [](OrtIoBinding* binding) noexcept {
    if (binding != nullptr) binding->inputs.clear();
  };
  api.ClearBoundOutputs = [](OrtIoBinding* binding) noexcept {
    if (binding != nullptr) binding->outputs.clear();
  };
  api.SynchronizeBoundInputs = no_effect;
  api.SynchronizeBoundOutputs = no_effect;

  api.GetBoundOutputNames = entry(
      [](const OrtIoBinding& binding, OrtAllocator& allocator, char*& text, size_t*& lengths, size_t& count) {
        std::string names;
        Allocated<std::size_t> sizes = allocate<std::size_t>(allocator, binding.outputs.size());
        for (count = 0; const Bound& output : binding.outputs) {
          names += output.name;
          sizes[count++] = output.name.size();
        }
        text = count > 0 ? allocate_text(allocator, names).release() : nullptr;
        lengths = sizes.release();
      });
  api.GetBoundOutputValues =
      entry([](const OrtIoBinding& binding, OrtAllocator& allocator, OrtValue**& out, size_t& count) {
        std::vector<std::unique_ptr<OrtValue>> values;
        values.reserve(binding.outputs.size());
        for (const Bound& output : binding.outputs)
          values.push_back(std::make_unique<OrtValue>(output.value));
        out = hand_over<OrtValue>(allocator, values);
        count = values.size();
      });
}

}  // namespace sardonyx::c_api
