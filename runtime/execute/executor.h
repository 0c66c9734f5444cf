// Runs one graph for one session.
//
// It plans as far as the input shapes decide, which for most models is to the end, and keeps the plan for the
// next run with those shapes. A node whose output's size depends on data (NonZero, Loop) runs by itself, and
// planning resumes after it.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "backends/backend.h"
#include "core/function_ref.h"
#include "runtime/execute/destinations.h"
#include "runtime/frame.h"
#include "runtime/plan/plan_cache.h"
#include "runtime/plan/segment.h"
#include "runtime/prepared_graph.h"

namespace sardonyx {

class Executor final : private SubgraphRunner {
 public:
  /// `fast` may be null. All three must outlive the executor.
  Executor(const PreparedGraph& prepared, const FastBackend* fast, RunContext& context);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// `inputs` are the graph's inputs followed by its captures. The results own their memory, but for
  /// those that have a destination.
  std::vector<Value> run(std::vector<Value> inputs, Destinations destinations);

  /// Frees its working memory and that of its subgraphs, and keeps the plans.
  void release_arenas();

 private:
  std::vector<Value> run_subgraph(const Graph& subgraph, std::vector<Value> inputs) override;

  /// `take(output, value)` makes each result.
  std::vector<Value> compute(std::vector<Value> inputs, FunctionRef<Value(ValueId, const Value&)> take);
  void run_nodes();
  Plan& plan_from(std::size_t begin);
  void release_arena();
  void reserve_arena(const Plan& plan);
  void run_plan(Plan& plan);
  void run_step(const Plan::Step& step);
  void run_unplanned(const Segment& before);

  const PreparedGraph& prepared_;
  const Graph& graph_;
  const FastBackend* fast_;
  RunContext& context_;

  Frame frame_;
  Destinations destinations_;
  SegmentSizer segment_sizer_;
  Sizer sizer_;
  // By the index of their first node.
  std::unordered_map<std::size_t, PlanCache> plans_;
  std::shared_ptr<std::byte> arena_;
  std::size_t arena_bytes_ = 0;
  std::map<const Graph*, std::unique_ptr<Executor>> subgraphs_;
};

}  // namespace sardonyx
