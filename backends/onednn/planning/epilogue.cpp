#include "backends/onednn/planning/epilogue.h"

namespace sardonyx::onednn {

Epilogue::Epilogue(const std::vector<PostOp>& post_ops, const ChainRules& rules, Claim& claim) {
  passes_.reserve(post_ops.size());
  for (const PostOp& post_op : post_ops) {
    Pass& pass = passes_.emplace_back(Pass{.step = post_op.step, .derived = post_op.derived});
    if (!post_op.reads_memory()) continue;
    if (post_op.operand != kAbsent) pass.input = add_input(claim, place_operand(post_op, rules.layout));
    const OperandWalk walk = walk_operand(post_op, rules.layout, rules.columns).value();
    StridedWalk rows(walk.row_shape, {walk.row_strides});
    pass.is_repeated = walk.is_repeated;
    pass.row_stride = rows.size() == 1 ? 0 : rows.step(0);
    if (rows.shape().size() > 1) pass.rows = std::move(rows);
  }
}

void Epilogue::split_off_tile_epilogue(bool takes_residual) {
  const auto take_if = [&](auto fits) -> std::optional<Pass> {
    if (passes_.empty() || !fits(passes_.front())) return std::nullopt;
    Pass first = std::move(passes_.front());
    passes_.erase(passes_.begin());
    return first;
  };
  const auto adds_rows = [](const Pass& pass) {
    return pass.step.op == ElementOp::Add && !pass.is_repeated && !pass.rows;
  };
  bias_ = take_if([&](const Pass& pass) { return adds_rows(pass) && pass.row_stride == 0; });
  if (takes_residual) residual_ = take_if(adds_rows);
  clip_ = take_if([](const Pass& pass) { return pass.step.op == ElementOp::Clip; });
}

std::optional<int> Epilogue::residual_input() const {
  return residual_ && residual_->input >= 0 ? std::optional(residual_->input) : std::nullopt;
}

simd::TileEpilogue Epilogue::tile_epilogue(const KernelCall& call) const {
  simd::TileEpilogue epilogue;
  if (bias_) epilogue.bias = bias_->operand(call);
  if (residual_) epilogue.residual = {residual_->operand(call), residual_->row_stride};
  if (clip_) {
    epilogue.low = clip_->step.alpha;
    epilogue.high = clip_->step.beta;
  }
  return epilogue;
}

void Epilogue::apply(const KernelCall& call, simd::Rows<float> data, const Block& block) const {
  for (const Pass& pass : passes_) {
    const float* first = pass.operand(call) + (pass.is_repeated ? 0 : block.column);
    const auto apply_to_rows = [&](int64_t row, int64_t rows, int64_t offset) {
      simd::apply(pass.step, data.from(row - block.row), rows, block.columns,
                  {{first + offset, pass.row_stride}, pass.is_repeated});
    };
    if (!pass.rows) {
      apply_to_rows(block.row, block.rows, block.row * pass.row_stride);
      continue;
    }
    pass.rows->for_each_run(block.row, block.row + block.rows, [&](const StridedWalk::Run& run) {
      apply_to_rows(run.position, run.length, run.offsets[0]);
    });
  }
}

const float* Epilogue::Pass::operand(const KernelCall& call) const {
  if (input >= 0) return input_floats(call, input);
  return derived != nullptr ? derived : &step.alpha;
}

Epilogue fuse_epilogue(Claim& claim, const Planner& planner, Stage anchor, const ChainRules& rules) {
  const PostOpChain chain = follow_chain(planner, std::move(anchor), rules);
  adopt_chain(claim, planner, chain, rules.layout);
  return {chain.post_ops(), rules, claim};
}

}  // namespace sardonyx::onednn
