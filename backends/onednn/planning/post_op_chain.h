// The element-wise nodes that follow an anchor, such as a Conv, and can run on its result before it is
// stored.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "backends/onednn/planning/post_op.h"

namespace sardonyx::onednn {

/// One node, or a QuantizeLinear with its DequantizeLinear. A chain can end after any stage.
struct Stage {
  std::vector<PostOp> post_ops;
  std::vector<const Node*> nodes;
  ValueId result;
};

struct PostOpChain {
  /// The first stage is the anchor, with post-ops for what it does itself, such as adding a bias.
  std::vector<Stage> stages;
  /// Why the next element-wise node, if there is one, is not part of it.
  std::string end_reason;

  ValueId result() const { return stages.back().result; }
  std::vector<PostOp> post_ops() const;
};

struct ChainRules {
  Layout layout = Layout::RowMajor;
  /// The anchor sees its result as rows of this many floats, and every operand must either run along a row
  /// or be constant on it. The chain may pass through reshapes that keep the rows. 0 if it has no rows.
  int64_t columns = 0;
  /// Whether operands may be read through their DequantizeLinear, and the chain end with a QuantizeLinear.
  bool takes_bytes = false;
};

/// Follows `anchor` for as long as each result has one reader, whose operands do not enlarge it.
PostOpChain follow_chain(const Planner& planner, Stage anchor, const ChainRules& rules);

/// Gives the claim the chain's nodes, note and output.
void adopt_chain(Claim& claim, const Planner& planner, const PostOpChain& chain, Layout layout);

/// How the post-op's operand lies against a result that is in `layout` and has rows of `columns` floats.
struct OperandWalk {
  Shape row_shape;
  Shape row_strides;
  bool is_repeated;
};
std::optional<OperandWalk> walk_operand(const PostOp& post_op, Layout layout, int64_t columns);

}  // namespace sardonyx::onednn
