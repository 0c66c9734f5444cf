// QLinearAdd and QLinearMul, however they are spelled. An element-wise chain would take three passes over
// each block.
#include "backends/onednn/bind/quantized/byte_arithmetic.h"

#include <cmath>

#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

bool is_between_bytes(const std::vector<PostOp>& post_ops) {
  const auto reads_whole_bytes = [](const PostOp& post_op) {
    return post_op.quantization && post_op.operand != kAbsent && post_op.shape == post_op.result_shape;
  };
  return post_ops.size() == 3 && reads_whole_bytes(post_ops[0]) && reads_whole_bytes(post_ops[1]) &&
         (post_ops[1].step.op == ElementOp::Add || post_ops[1].step.op == ElementOp::Mul) &&
         post_ops[2].quantization && !post_ops[2].reads_memory();
}

}  // namespace

bool try_byte_arithmetic(Planner& planner, const PostOpChain& chain, const std::vector<PostOp>& post_ops,
                         Layout layout) {
  if (!is_between_bytes(post_ops)) return false;
  const bool multiplies = post_ops[1].step.op == ElementOp::Mul;
  const simd::Quantization a = *post_ops[0].quantization, b = *post_ops[1].quantization,
                           by = *post_ops[2].quantization;
  // The kernel neither clamps its quotients nor looks for NaN.
  const float largest_a = 255 * std::abs(a.scale), largest_b = 255 * std::abs(b.scale);
  const float largest = (multiplies ? largest_a * largest_b : largest_a + largest_b) / std::abs(by.scale);
  if (std::isnan(largest) || largest >= 0x1p22F) return false;

  Claim claim{.kernel = simd::kernel_name("byte_arithmetic")};
  adopt_chain(claim, planner, chain, layout);
  claim.inputs = {place_operand(post_ops[0], layout), place_operand(post_ops[1], layout)};
  claim.may_overwrite = 0;
  claim.run = [=](const KernelCall& call) {
    parallel_for(call.output(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
      simd::combine_bytes(multiplies, {input_as<std::uint8_t>(call, 0) + begin, a},
                          {input_as<std::uint8_t>(call, 1) + begin, b}, end - begin, by,
                          output_as<std::uint8_t>(call) + begin);
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
