// Operators whose output takes, along each axis, positions of the input from a table. Doubling a size of 3 by
// nearest neighbours is the table {0, 0, 1, 1, 2, 2}, and reflecting one element at each end {1, 0, 1, 2, 1}.
#pragma once

#include <string_view>
#include <vector>

#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

struct Lookup {
  /// A position that is not in the input, and gets the filler.
  static constexpr int64_t kOutside = -1;

  /// One for each axis. Empty for an axis that stays as it is.
  std::vector<Ints> tables;
  /// For 8 bits, their unsigned value.
  float filler = 0;
};

/// Whether the axes of the node's first input and of its result are short enough to make tables for. Those
/// are kept in the plan, where no limit on memory sees them.
bool fits_tables(const Planner& planner, const Node& node);

/// Claims the node, with its first input and its result in `layout`, and the chain that follows it.
void claim_lookup(Planner& planner, const Node& node, Layout layout, const Lookup& lookup,
                  std::string_view kernel);

}  // namespace sardonyx::onednn
