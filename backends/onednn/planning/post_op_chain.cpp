#include "backends/onednn/planning/post_op_chain.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/onednn/planning/quantization.h"
#include "core/indexing/broadcast.h"

namespace sardonyx::onednn {
namespace {

// Many anchors may each look down one long chain, or at one node of many inputs. These bound every look, so
// that claiming takes linear time.
constexpr std::size_t kMostStages = 64;
constexpr std::size_t kMostInputs = 64;

class ChainFollower {
 public:
  ChainFollower(const Planner& planner, const ChainRules& rules) : planner_(planner), rules_(rules) {}

  std::optional<Stage> stage_after(ValueId value) {
    const SizedGraph::Entry& entry = planner_.graph()[value];
    if (entry.readers.empty() || !planner_.is_float(value)) return std::nullopt;
    const Node& reader = *entry.readers.front();
    if (reader.inputs.size() > kMostInputs) return std::nullopt;
    if (entry.escapes) return stop(reader, "its input is also needed as a result");
    if (std::ranges::count(entry.readers, &reader) != std::ssize(entry.readers))
      return stop(reader, "other nodes read its input too");
    if (!planner_.is_free(&reader)) return std::nullopt;
    if (auto rounding = match_fake_quantization(planner_, reader); rounding && reader.inputs[0] == value)
      return rounding;
    if (const auto by = match_quantization(planner_, &reader, "QuantizeLinear"); by && rules_.takes_bytes)
      return Stage{{{.quantization = by}}, {&reader}, reader.outputs[0]};
    if (entry.readers.size() == 1) return stage_of(reader, value);
    if (reader.is("Mul")) return Stage{{{{ElementOp::Square}}}, {&reader}, reader.outputs[0]};
    return stop(reader, "it reads its input twice");
  }

  std::string take_reason() { return std::move(reason_); }

 private:
  std::optional<Stage> stage_of(const Node& node, ValueId value) {
    const auto running = static_cast<int>(std::ranges::find(node.inputs, value) - node.inputs.begin());
    if (running == 0 && keeps_rows(node)) return Stage{{}, {&node}, node.outputs[0]};
    auto post_ops = post_ops_of(planner_, node, running);
    if (!post_ops) return std::nullopt;
    if (planner_.shape(node.outputs[0]) != planner_.shape(value)) {
      return stop(node, "its operand enlarges the result");
    }
    for (const PostOp& post_op : *post_ops) {
      if (!suits_layout(planner_, post_op, rules_.layout) ||
          (rules_.columns != 0 && post_op.reads_memory() &&
           !walk_operand(post_op, rules_.layout, rules_.columns))) {
        return stop(node, "its operand is not stored in the order of the result");
      }
    }
    return Stage{std::move(*post_ops), {&node}, node.outputs[0]};
  }

  bool keeps_rows(const Node& node) const {
    if (!node.op->traits().view || rules_.layout != Layout::RowMajor) return false;
    const Shape& shape = planner_.shape(node.outputs[0]);
    return !shape.empty() && shape.back() == rules_.columns;
  }

  std::nullopt_t stop(const Node& reader, std::string_view why) {
    if (planner_.is_free(&reader) && post_ops_of(planner_, reader, 0)) {
      reason_ = fmt::format("{} is not fused: {}", reader.op_type, why);
    }
    return std::nullopt;
  }

  const Planner& planner_;
  const ChainRules& rules_;
  std::string reason_;
};

void read_through_dequantize(const Planner& planner, PostOp& post_op) {
  const Node* producer = planner.graph()[post_op.operand].producer;
  post_op.quantization = match_quantization(planner, producer, "DequantizeLinear");
  if (post_op.quantization) post_op.operand = producer->inputs[0];
}

}  // namespace

std::vector<PostOp> PostOpChain::post_ops() const {
  std::vector<PostOp> all;
  for (const Stage& stage : stages) all.insert(all.end(), stage.post_ops.begin(), stage.post_ops.end());
  return all;
}

PostOpChain follow_chain(const Planner& planner, Stage anchor, const ChainRules& rules) {
  PostOpChain chain;
  chain.stages.push_back(std::move(anchor));
  ChainFollower follower(planner, rules);
  while (chain.stages.size() < kMostStages) {
    std::optional<Stage> stage = follower.stage_after(chain.result());
    if (!stage) break;
    chain.stages.push_back(std::move(*stage));
  }
  chain.end_reason = follower.take_reason();
  for (Stage& stage : chain.stages) {
    for (PostOp& post_op : stage.post_ops) {
      if (rules.takes_bytes && post_op.operand != kAbsent) read_through_dequantize(planner, post_op);
    }
  }
  return chain;
}

void adopt_chain(Claim& claim, const Planner& planner, const PostOpChain& chain, Layout layout) {
  for (const Stage& stage : chain.stages)
    claim.nodes.insert(claim.nodes.end(), stage.nodes.begin(), stage.nodes.end());
  claim.outputs = {planner.place(chain.result(), layout)};
  claim.note = chain.end_reason;
}

std::optional<OperandWalk> walk_operand(const PostOp& post_op, Layout layout, int64_t columns) {
  Shape shape = stored_shape(post_op.result_shape, layout);
  Shape strides = broadcast_strides(stored_shape(post_op.shape, layout), shape);
  bool runs = false;
  bool repeats = false;
  int64_t covered = 1;
  for (; covered < columns && !shape.empty(); shape.pop_back(), strides.pop_back()) {
    covered *= shape.back();
    if (shape.back() != 1) (strides.back() == 0 ? repeats : runs) = true;
  }
  if (covered != columns || (runs && repeats)) return std::nullopt;
  return OperandWalk{std::move(shape), std::move(strides), repeats};
}

}  // namespace sardonyx::onednn
