// Which operators keep a batch's rows apart, and when.
#pragma once

#include <optional>
#include <span>

#include "graph/shapes/fact_store.h"

namespace sardonyx::tools {

/// How a value depends on the rows.
struct RowUse {
  enum class Kind {
    /// Not at all.
    Shared,
    /// Only on how many there are, as a shape does.
    Count,
    /// Each row has its own run of indices along `axis`, and all other axes have fixed sizes.
    Rows,
    /// In a way that is not known to be safe.
    Mixed,
  };
  Kind kind = Kind::Shared;
  int axis = 0;
};

/// A node that reads rows, and whose outputs all have an axis for them.
struct NodeOnRows {
  const Node& node;
  FactStore& facts;
  /// For each value of the graph, this node's outputs included.
  std::span<const RowUse> uses;
};

/// Whether the operator reads that input only to learn its result's shape.
bool is_shape_input(const Node& node, int input);
/// False for an operator that has no rule.
bool keeps_rows_apart(const NodeOnRows& step);

}  // namespace sardonyx::tools
