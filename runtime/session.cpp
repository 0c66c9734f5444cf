#include "sardonyx/session.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/threads/guest_scope.h"
#include "core/threads/parallel.h"
#include "runtime/compiled_model.h"
#include "runtime/execute/executor_cache.h"
#include "runtime/execute/feed.h"

namespace sardonyx {

namespace {

std::vector<std::size_t> positions_of(const Graph& graph, const RunOptions& options) {
  std::vector<std::size_t> positions(options.outputs.empty() ? graph.outputs.size() : 0);
  std::iota(positions.begin(), positions.end(), 0);
  for (const std::string& name : options.outputs) {
    const auto found = std::ranges::find(graph.outputs, name, [&](ValueId value) -> auto& { return graph.name_of(value); });
    if (found == graph.outputs.end()) invalid_input("there is no output {:?}", name);
    positions.push_back(found - graph.outputs.begin());
  }
  for (const OutputBuffer& buffer : options.buffers) {
    if (!options.outputs.empty() && std::ranges::count(options.outputs, buffer.name) == 0)
      invalid_input("there is a buffer for {:?}, which is not among this run's outputs", buffer.name);
  }
  return positions;
}

}  // namespace

struct Session::State {
  State(std::shared_ptr<const CompiledModel> model, SessionOptions options)
      : compiled(std::move(model)),
        feeder(compiled->model().graph),
        context(options.max_memory, std::move(options.observer)),
        executors(*compiled, context) {}

  std::shared_ptr<const CompiledModel> compiled;
  Feeder feeder;
  RunContext context;
  ExecutorCache executors;
};

Session::Session(std::shared_ptr<const CompiledModel> compiled, SessionOptions options)
    : state_(std::make_unique<State>(std::move(compiled), std::move(options))) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Outputs Session::run(const std::vector<NamedValue>& inputs, const RunOptions& options) {
  const LoadedModel& model = state_->compiled->model();
  const GuestScope guest;
  try {
    state_->context.begin_run();
    const std::stop_callback on_stop(options.stop, [&] { state_->context.cancel(); });
    state_->context.check_cancelled();
    const ThreadScope threads(state_->compiled->threads(), &state_->context);
    const Feed feed = state_->feeder.feed(inputs);
    std::vector<const Value*> values;
    values.reserve(feed.values.size());
    for (const Value& value : feed.values) values.push_back(&value);

    const std::vector<std::size_t> wanted = positions_of(model.graph, options);
    ExecutorCache::Entry& entry = state_->executors.find(feed.inputs, wanted);
    std::vector<NamedValue> outputs;
    for (Value& result : entry.executor->run(values, {model.graph, options.buffers, inputs}))
      outputs.push_back({model.graph.name_of(model.graph.outputs[wanted[outputs.size()]]), std::move(result)});
    entry.variant->detach_from_files(model.graph);
    return Outputs(std::move(outputs));
  } catch (const Error& error) {
    // A failed allocation or read can leave planning half done at any point, so nothing of it is kept.
    if (error.kind() == ErrorKind::LimitExceeded || error.kind() == ErrorKind::Io) release_memory();
    rethrow_in(model.source, error);
  } catch (...) {
    release_memory();
    rethrow_current_in(model.source);
  }
}

std::size_t Session::held_bytes() const { return state_->context.retained_bytes(); }

void Session::release_memory() { state_->executors.clear(); }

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
