#include "sardonyx/session.h"

#include <algorithm>

#include "core/error.h"
#include "core/threads/guest_scope.h"
#include "core/threads/parallel.h"
#include "runtime/compiled_model.h"
#include "runtime/execute/executor_cache.h"
#include "runtime/execute/feed.h"
#include "runtime/state/state_store.h"

namespace sardonyx {

namespace {

/// Of the outputs that a run computes: those that it returns, and then the state.
std::vector<std::size_t> positions_of(const Graph& graph, const RunOptions& options,
                                      const std::vector<std::size_t>& state) {
  std::vector<bool> is_state(graph.outputs.size());
  for (const std::size_t position : state) is_state[position] = true;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; options.outputs.empty() && i < graph.outputs.size(); ++i) {
    if (!is_state[i]) positions.push_back(i);
  }
  for (const std::string& name : options.outputs) {
    const auto found =
        std::ranges::find(graph.outputs, name, [&](ValueId value) -> auto& { return graph.name_of(value); });
    if (found == graph.outputs.end()) invalid_input("there is no output {:?}", name);
    positions.push_back(found - graph.outputs.begin());
  }
  for (const OutputBuffer& buffer : options.buffers) {
    const auto is_named = [&](std::size_t position) {
      return graph.name_of(graph.outputs[position]) == buffer.name;
    };
    if (std::ranges::any_of(state, is_named))
      invalid_input("there is a buffer for {:?}, which is the session's state", buffer.name);
    if (!options.outputs.empty() && std::ranges::count(options.outputs, buffer.name) == 0)
      invalid_input("there is a buffer for {:?}, which is not among this run's outputs", buffer.name);
  }
  positions.insert(positions.end(), state.begin(), state.end());
  return positions;
}

}  // namespace

struct Session::Parts {
  Parts(std::shared_ptr<const CompiledModel> program, SessionOptions options)
      : compiled(std::move(program)),
        model(compiled->model()),
        feeder(model.graph),
        context(options.max_memory, std::move(options.observer)),
        state(model.graph, options.state, context),
        executors(*compiled, context) {}

  Outputs run(const std::vector<NamedValue>& inputs, const RunOptions& options) {
    context.begin_run();
    const std::stop_callback on_stop(options.stop, [&] { context.cancel(); });
    context.check_cancelled();
    const ThreadScope threads(compiled->threads(), &context);
    const std::span<const NamedValue> carried = state.begin_run(inputs);
    Feed feed = feeder.feed(inputs, carried);
    const std::vector<std::size_t> wanted = positions_of(model.graph, options, state.outputs());
    ExecutorCache::Entry& entry = executors.find(feed.inputs, wanted);
    if (state.adapt_to(entry.prepared())) feed = feeder.feed(inputs, carried);

    std::vector<Value> results =
        entry.executor->run(std::move(feed.values), {entry.prepared(), options.buffers, inputs});
    entry.variant->detach_from_files(model.graph);
    // Nothing may fail once the state is committed.
    std::vector<NamedValue> outputs(results.size() - carried.size());
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i].name = model.graph.name_of(model.graph.outputs[wanted[i]]);
    state.commit(results);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].value = std::move(results[i]);
    return Outputs(std::move(outputs));
  }

  /// Runs `work` as a guest of the host, and names the model in its errors.
  template <class Work>
  auto guarded(const Work& work) const {
    const GuestScope guest;
    try {
      return work();
    } catch (...) {
      rethrow_current_in(model.source);
    }
  }

  std::shared_ptr<const CompiledModel> compiled;
  const LoadedModel& model;
  Feeder feeder;
  RunContext context;
  StateStore state;
  ExecutorCache executors;
};

Session::Session(std::shared_ptr<const CompiledModel> compiled, SessionOptions options)
    : parts_(std::make_unique<Parts>(std::move(compiled), std::move(options))) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Outputs Session::run(const std::vector<NamedValue>& inputs, const RunOptions& options) {
  return parts_->guarded([&] {
    try {
      return parts_->run(inputs, options);
    } catch (const Error& error) {
      parts_->state.roll_back();
      // A failed allocation or read can leave planning half done at any point, so nothing of it is kept.
      if (error.kind() == ErrorKind::LimitExceeded || error.kind() == ErrorKind::Io) release_memory();
      throw;
    } catch (...) {
      parts_->state.roll_back();
      release_memory();
      throw;
    }
  });
}

Value Session::state(std::string_view input) const {
  return parts_->guarded([&] { return parts_->state.get(input); });
}

void Session::set_state(std::string_view input, const Value& value) {
  parts_->guarded([&] { parts_->state.set(input, value); });
}

void Session::shorten_state(std::int64_t length) {
  parts_->guarded([&] { parts_->state.shorten(length); });
}

void Session::reset_state() { parts_->state.reset(); }

std::size_t Session::held_bytes() const { return parts_->context.held_bytes(); }

void Session::release_memory() {
  parts_->executors.clear();
  parts_->context.release_idle_memory();
}

const Value& Outputs::operator[](std::string_view name) const& {
  const auto found = std::ranges::find(values_, name, &NamedValue::name);
  if (found == values_.end()) invalid_input("there is no output \"{}\"", name);
  return found->value;
}

const Value& Outputs::operator[](std::size_t index) const& {
  if (index >= values_.size()) invalid_input("there is no output {}: there are {}", index, values_.size());
  return values_[index].value;
}

}  // namespace sardonyx
