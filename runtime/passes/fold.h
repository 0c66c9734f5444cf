#pragma once

#include <cstdint>
#include <set>

#include "graph/shapes/sizing.h"

namespace sardonyx {

struct FoldRules {
  /// How many bytes a node's outputs may have beyond those of its inputs.
  std::int64_t node_growth;
  /// How many bytes the results may have in all, beyond eight times those of the graph's own constants.
  std::int64_t total_growth;
  /// Whether a constant stays after the last node that reads it has been folded.
  bool keeps_unused;
  /// The nodes that compute these stay.
  std::set<ValueId> spared;
};

/// Makes `outputs` constants if the shape rule knows them already, or if all `inputs` are constants and
/// the result takes no more than `max_bytes`. Returns whether it did.
bool fold_node(const Node& node, std::span<const SizedValue* const> inputs, std::span<SizedValue> outputs,
               std::int64_t max_bytes);

/// Computes each node whose inputs are all constant, makes its outputs constants and removes it. Values keep
/// their ids. A node stays if it is random, if it fails, or if its outputs are too large. Subgraphs are left
/// alone.
void fold_constants(Graph& graph, const FoldRules& rules);

}  // namespace sardonyx
