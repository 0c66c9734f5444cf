// The element-wise nodes that follow an anchor, such as a Conv, and can run on its result before it is
// stored.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "backends/onednn/link.h"

namespace sardonyx::onednn {

/// One node, or the several of a spelt-out activation. A chain can end after any stage.
struct Stage {
  std::vector<Link> links;
  std::vector<const Node*> nodes;
  ValueId result;
};

struct Chain {
  /// The first stage is the anchor, with links for what it does itself, such as adding a bias.
  std::vector<Stage> stages;
  /// Why the next element-wise node, if there is one, is not part of it.
  std::string end_reason;

  ValueId result() const { return stages.back().result; }
  std::vector<Link> links() const;
};

struct ChainRules {
  Layout layout = Layout::RowMajor;
  /// The anchor sees its result as rows of this many floats, and every operand must either run along a row
  /// or be constant on it. The chain may pass through reshapes that keep the rows. 0 if it has no rows.
  int64_t columns = 0;
};

/// Follows `anchor` for as long as each result has one reader, whose operands do not enlarge it.
Chain follow_chain(const Planner& planner, Stage anchor, const ChainRules& rules);

/// Gives the claim the chain's nodes, note and output.
void adopt_chain(Claim& claim, const Planner& planner, const Chain& chain, Layout layout);

/// How the link's operand lies against a result that is in `layout` and has rows of `columns` floats.
struct OperandWalk {
  Shape row_shape;
  Shape row_strides;
  bool is_repeated;
};
std::optional<OperandWalk> walk_operand(const Link& link, Layout layout, int64_t columns);

}  // namespace sardonyx::onednn
