// How a run's steps lie on the model's main graph.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "tools/sardonyx/debugging/node_walk.h"
#include "tools/sardonyx/debugging/step_log.h"

namespace sardonyx::tools {

struct TracedStep : StepRecord {
  /// Of its nodes in the main graph, ascending. Empty in a subgraph, and for a change of layout.
  std::vector<std::size_t> positions;
  /// The values that it computes for other steps, or as outputs of the model.
  std::vector<ValueId> results;
  /// The indices of the steps that read those.
  std::set<std::size_t> readers;
};

struct Trace {
  /// Has unique names, which the steps use.
  Model model;
  /// Messages number them from 1.
  std::vector<TracedStep> steps;
  /// For each node, the index of its step. A node that was folded or is not needed has none.
  std::vector<std::optional<std::size_t>> step_of_node;
  /// For each value, the index of the step that computes it.
  std::vector<std::optional<std::size_t>> step_of_value;
  std::vector<NamedValue> outputs;
};

/// Kernels are chosen for concrete shapes, so the only sure way to know them is to run the model.
Trace trace_run(const Model& model, const std::vector<NamedValue>& inputs, const ModelRunner& runner);

/// Whether the step only gives its input's memory another shape.
inline bool is_view(const Step& step) { return step.kernel == "view"; }

}  // namespace sardonyx::tools
