#pragma once

#include <cstdint>
#include <string_view>

#include "graph/shapes/sizing.h"

namespace sardonyx {

struct FoldLimits {
  /// How many bytes a node's outputs may have beyond those of its inputs.
  std::int64_t node_growth;
  /// How many bytes the results may have in all, beyond eight times those of the graph's own constants.
  std::int64_t total_growth;
  /// Whether nodes and constants stay that no output needs.
  bool keeps_unused = false;
};

/// Makes `outputs` constants if the shape rule knows them already, or if all `inputs` are constants and
/// the result takes no more than `max_bytes`. Returns whether it did.
bool fold_node(const Node& node, std::span<const SizedValue* const> inputs, std::span<SizedValue> outputs,
               std::int64_t max_bytes);

class ConstantFolder {
 public:
  /// The limits hold for all calls of `fold` together.
  ConstantFolder(Graph& graph, const FoldLimits& limits);

  /// Computes each node whose inputs are all constant, makes its outputs constants and removes it. Values
  /// keep their ids. A node stays if it is random, if it fails, if its outputs are too large, or if its
  /// operator is spared. Subgraphs are left alone.
  void fold(std::string_view spared = {});

 private:
  bool fold(const Node& node);
  bool compute(const Node& node);
  void remove_unused();
  std::int64_t bytes_of(ValueId value) const;

  Graph& graph_;
  FoldLimits limits_;
  std::int64_t budget_;
  std::vector<int> uses_;
  Sizer sizer_;
};

}  // namespace sardonyx
