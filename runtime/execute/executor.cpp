#include "runtime/execute/executor.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/elements.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads/guest_scope.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

template <class Work>
double milliseconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Executor::Executor(const PreparedGraph& prepared, const FastBackend* fast, RunContext& context)
    : prepared_(prepared),
      graph_(prepared.graph),
      fast_(fast),
      context_(context),
      frame_(graph_),
      segment_sizer_(prepared) {}

Executor::~Executor() { release_arena(); }

void Executor::release_arena() {
  arena_ = nullptr;
  context_.set_retained_bytes(context_.retained_bytes() - std::exchange(arena_bytes_, 0));
}

void Executor::release_arenas() {
  release_arena();
  for (const auto& [graph, executor] : subgraphs_) {
    if (executor) executor->release_arenas();
  }
}

std::vector<Value> Executor::run(std::vector<Value> inputs, Destinations destinations) {
  destinations_ = std::move(destinations);
  return compute(std::move(inputs), [&](ValueId output, const Value& value) {
    // A buffer may hold the caller's past, which must not be left half overwritten.
    const ThreadScope uncancelled(worker_count());
    return destinations_.deliver(output, value);
  });
}

std::vector<Value> Executor::compute(std::vector<Value> inputs,
                                     FunctionRef<Value(ValueId, const Value&)> take) {
  std::vector<Value> results;
  try {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::size_t own = graph_.inputs.size();
      const ValueId input = i < own ? graph_.inputs[i] : graph_.captures[i - own];
      if (!graph_.values[input].constant && prepared_.needed_until[input] != 0)
        frame_.at(input) = std::move(inputs[i]);
    }
    run_nodes();
    results.reserve(graph_.outputs.size());
    for (const ValueId output : graph_.outputs) destinations_.keep_clear(output, frame_.at(output));
    for (const ValueId output : graph_.outputs) results.push_back(take(output, frame_.at(output)));
  } catch (...) {
    frame_.release_all();
    throw;
  }
  frame_.release_all();
  return results;
}

std::vector<Value> Executor::run_subgraph(const Graph& subgraph, std::vector<Value> inputs) {
  auto& executor = subgraphs_[&subgraph];
  if (!executor) executor = std::make_unique<Executor>(*prepared_.subgraphs.at(&subgraph), fast_, context_);
  // The items of a sequence last as long as the whole run.
  return executor->compute(std::move(inputs), [](ValueId /*output*/, const Value& value) {
    return value.is_sequence() ? value : owned(value);
  });
}

void Executor::run_nodes() {
  for (std::size_t next = 0; next < graph_.nodes.size();) {
    Plan& plan = plan_from(next);
    run_plan(plan);
    if (plan.segment.ends_at_unsized_node) run_unplanned(plan.segment);
    next = plan.segment.end + (plan.segment.ends_at_unsized_node ? 1 : 0);
  }
}

Plan& Executor::plan_from(std::size_t begin) {
  PlanCache& cache = plans_[begin];
  if (Plan* cached = cache.find(frame_)) return *cached;
  // Planning is not cancelled, so that it is never left half done.
  const ThreadScope uncancelled(worker_count());
  const ForkBarrier barrier;
  Segment segment = segment_sizer_.size_from(begin, frame_);
  const SizedGraph& sized = segment_sizer_.sized();
  return cache.insert(
      make_plan(std::move(segment), sized, schedule(sized, fast_), frame_, context_.is_observed()),
      plans_.size());
}

void Executor::reserve_arena(const Plan& plan) {
  if (plan.arena_bytes <= arena_bytes_) return;
  release_arena();
  try {
    context_.require_memory(plan.arena_bytes);
    arena_ = allocate_bytes(plan.arena_bytes);
  } catch (...) {
    rethrow_current_in(describe(graph_, *plan.largest_buffer_node));
  }
  arena_bytes_ = plan.arena_bytes;
  context_.set_retained_bytes(context_.retained_bytes() + arena_bytes_);
}

void Executor::run_plan(Plan& plan) {
  reserve_arena(plan);
  attach(plan, arena_.get());
  const bool observed = context_.is_observed();
  for (const Plan::Step& step : plan.steps) {
    context_.check_cancelled();
    if (observed) {
      context_.observe(step.description, milliseconds_for([&] { run_step(step); }));
    } else {
      run_step(step);
    }
  }
  for (const auto& [value, constant] : plan.segment.folded_results) {
    // The next plan would assume the content. Of what a prologue makes, only sizes are the same for the next
    // token.
    const bool is_size = constant->shape().size() <= 1 && !kFloats.contains(constant->type());
    if (is_size || plan.segment.end > prepared_.prologue_end) {
      frame_.set_folded(value, constant);
    } else {
      frame_.at(value) = borrowed(constant->tensor());
    }
  }
  for (const auto& [value, assumed] : plan.segment.assumptions) {
    if (prepared_.needed_until[value] <= plan.segment.end) frame_.release(value);
  }
}

void Executor::run_step(const Plan::Step& step) {
  try {
    for (const auto& [target, type, shape, result] : step.allocations) {
      std::optional<Tensor> placed = destinations_.place(result, type, shape);
      *target = placed ? std::move(*placed) : context_.allocate(type, shape);
    }
    for (const auto& [target, result] : step.presents) *target = destinations_.offer(result);
    if (step.run) {
      std::byte* scratch = step.scratch != nullptr ? step.scratch->tensor().mutable_bytes().data() : nullptr;
      step.run({step.inputs, step.capture_count, step.outputs, context_, this, scratch});
    }
  } catch (...) {
    rethrow_current_in(describe(graph_, *step.node));
  }
  for (Value* value : step.releases) *value = {};
}

void Executor::run_unplanned(const Segment& before) {
  context_.check_cancelled();
  const std::size_t index = before.end;
  const Node& node = graph_.nodes[index];
  std::vector<const Value*> inputs;
  inputs.reserve(node.inputs.size());
  std::vector<Value*> spent;
  for (const ValueId input : node.inputs) {
    Value* value = input != kAbsent ? &frame_.at(input) : nullptr;
    inputs.push_back(value);
    if (value != nullptr && value->is_sequence() && prepared_.needed_until[input] == index + 1 &&
        std::ranges::count(node.inputs, input) == 1)
      spent.push_back(value);
  }

  std::vector<Value> results;
  const double milliseconds = milliseconds_for([&] {
    try {
      results = before.last_outputs && !may_be_idle(node, inputs)
                    ? run_node(node, inputs, *before.last_outputs, context_, this, spent)
                    : run_unsized_node(node, inputs, sizer_, context_, this);
    } catch (...) {
      rethrow_current_in(describe(graph_, node));
    }
  });
  if (context_.is_observed()) {
    const Claim claim{.nodes = {&node},
                      .kernel = std::string(node.op->name()),
                      .note = "the size of its result is known only at run time"};
    context_.observe(describe_step(graph_, {claim, "reference"}), milliseconds);
  }

  for (const ValueId input : node.inputs) {
    if (input != kAbsent && prepared_.needed_until[input] == index + 1) frame_.release(input);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ValueId output = node.outputs[i];
    if (output != kAbsent && prepared_.needed_until[output] != 0) frame_.at(output) = std::move(results[i]);
  }
}

}  // namespace sardonyx
