#include "backends/onednn/planning/epilogue.h"

#include <array>

#include "core/memory.h"

namespace sardonyx::onednn {

Epilogue::Epilogue(const std::vector<PostOp>& post_ops, const ChainRules& rules, Claim& claim)
    : columns_(rules.columns) {
  passes_.reserve(post_ops.size());
  for (const PostOp& post_op : post_ops) {
    if (post_op.quantization && !post_op.reads_memory()) {
      result_quantization_ = post_op.quantization;
      break;
    }
    Pass& pass = passes_.emplace_back(
        Pass{.step = post_op.step, .derived = post_op.derived, .quantization = post_op.quantization});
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
    return pass.step.op == ElementOp::Add && !pass.is_repeated && pass.is_plain();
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
  std::span<const Pass> passes = passes_;
  // What would only be copied is read where it lies.
  if (passes.size() > 1 && passes[0].step.op == ElementOp::Load && !passes[0].is_repeated &&
      passes[0].is_plain() && passes[1].is_plain()) {
    const auto rows_of = [&](const Pass& pass) {
      return simd::Rows<const float>{pass.operand(call) + pass.offset_of(block), pass.row_stride};
    };
    simd::apply(passes[1].step, rows_of(passes[0]), data, block.rows, block.columns,
                {rows_of(passes[1]), passes[1].is_repeated});
    passes = passes.subspan(2);
  }
  for (const Pass& pass : passes) {
    if (!pass.rows) {
      pass.apply(call, data, block.rows, block.columns, pass.offset_of(block));
      continue;
    }
    pass.rows->for_each_run(block.row, block.row + block.rows, [&](const StridedWalk::Run& run) {
      pass.apply(call, data.from(run.position - block.row), run.length, block.columns,
                 run.offsets[0] + (pass.is_repeated ? 0 : block.column));
    });
  }
  if (!result_quantization_) return;
  const simd::Rows<std::uint8_t> result{output_as<std::uint8_t>(call), columns_};
  simd::quantize(data, block.rows, block.columns, *result_quantization_,
                 result.from(block.row, block.column));
}

void Epilogue::Pass::apply(const KernelCall& call, simd::Rows<float> data, int64_t count, int64_t columns,
                           int64_t offset) const {
  if (!quantization)
    return simd::apply(step, data, count, columns, {{operand(call) + offset, row_stride}, is_repeated});
  const simd::Rows<const std::uint8_t> bytes{input_as<std::uint8_t>(call, input) + offset, row_stride};
  if (step.op == ElementOp::Load && !is_repeated)
    return simd::dequantize(bytes, count, columns, *quantization, data);
  constexpr int64_t kAtOnce = 1024;
  alignas(kAlignment) std::array<float, kAtOnce> floats;
  for (int64_t column = 0; column < columns; column += kAtOnce) {
    const int64_t width = std::min(kAtOnce, columns - column), given = is_repeated ? 1 : width;
    for (int64_t row = 0; row < count; row += kAtOnce / given) {
      const int64_t height = std::min(kAtOnce / given, count - row);
      simd::dequantize(bytes.from(row, is_repeated ? 0 : column), height, given, *quantization,
                       {floats.data(), given});
      simd::apply(step, data.from(row, column), height, width, {{floats.data(), given}, is_repeated});
    }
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
