#include "backends/onednn/epilogue.h"

namespace sardonyx::onednn {

Epilogue::Epilogue(const std::vector<Link>& links, const ChainRules& rules, Claim& claim) {
  passes_.reserve(links.size());
  for (const Link& link : links) {
    Pass& pass = passes_.emplace_back(Pass{.step = link.step, .derived = link.derived});
    if (!link.reads_memory()) continue;
    if (link.operand != kAbsent) pass.input = add_input(claim, place_operand(link, rules.layout));
    const OperandWalk walk = walk_operand(link, rules.layout, rules.columns).value();
    StridedWalk rows(walk.row_shape, {walk.row_strides});
    pass.is_repeated = walk.is_repeated;
    pass.row_stride = rows.size() == 1 ? 0 : rows.step(0);
    if (rows.shape().size() > 1) pass.rows = std::move(rows);
  }
}

void Epilogue::split_off_finish(bool takes_addend) {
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
  if (takes_addend) addend_ = take_if(adds_rows);
  clip_ = take_if([](const Pass& pass) { return pass.step.op == ElementOp::Clip; });
}

std::optional<int> Epilogue::addend_input() const {
  return addend_ && addend_->input >= 0 ? std::optional(addend_->input) : std::nullopt;
}

simd::Finish Epilogue::finish(const KernelCall& call) const {
  simd::Finish finish;
  if (bias_) finish.bias = bias_->operand(call);
  if (addend_) finish.addend = {addend_->operand(call), addend_->row_stride};
  if (clip_) {
    finish.low = clip_->step.alpha;
    finish.high = clip_->step.beta;
  }
  return finish;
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
  const Chain chain = follow_chain(planner, std::move(anchor), rules);
  adopt_chain(claim, planner, chain, rules.layout);
  return {chain.links(), rules, claim};
}

}  // namespace sardonyx::onednn
