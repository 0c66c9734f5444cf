// LinearAttention, the standard's and ONNX Runtime's.
#include "backends/onednn/kernels/attention/linear.h"

#include <algorithm>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/elementwise/elementwise.h"
#include "backends/onednn/kernels/thread_local.h"
#include "core/elements.h"
#include "core/threads/parallel.h"
#include "core/threads/workers.h"
#include "ops/nn/linear_attention.h"

namespace sardonyx::onednn {
namespace {

using Op = ops::LinearAttention;

struct StateColumns : GrowingBuffer {};

simd::RecurrentHead head_of(const Op& op, const KernelCall& call, const float* kept, float* states,
                            int64_t sequence, int64_t head) {
  const auto width = [&](int input) { return call.input(input).shape()[2]; };
  const int64_t tokens = call.input(0).shape()[1], key_size = width(0) / op.query_heads,
                value_size = width(2) / op.value_heads;
  const int64_t output_heads = std::max(op.query_heads, op.value_heads),
                readers = output_heads / op.value_heads;
  // An operand with fewer heads of that size has each serve several neighbours.
  const auto rows = [&](const float* data, int input, int64_t size) -> simd::Rows<const float> {
    const int64_t heads = width(input) / size;
    return {data + (sequence * tokens * heads + head * heads / op.value_heads) * size, width(input)};
  };
  simd::RecurrentHead result{
      .tokens = tokens,
      .key_size = key_size,
      .value_size = value_size,
      .readers = readers,
      .scale = op.scale.value_or(1 / std::sqrt(static_cast<float>(key_size))),
      .queries = rows(input_floats(call, 0), 0, key_size),
      .keys = rows(input_floats(call, 1), 1, key_size),
      .values = rows(input_floats(call, 2), 2, value_size),
      .results = {output_floats(call) + (sequence * tokens * output_heads + head * readers) * value_size,
                  output_heads * value_size},
      .state = states + (sequence * op.value_heads + head) * key_size * value_size};
  if (call.has_input(Op::kDecay)) {
    result.kept = rows(kept, Op::kDecay, width(Op::kDecay) / op.value_heads);
    result.kept_step = width(Op::kDecay) == op.value_heads ? 0 : 1;
  }
  if (call.has_input(Op::kBeta)) result.beta = rows(input_floats(call, Op::kBeta), Op::kBeta, 1);
  return result;
}

void run(const Op& op, const Shape& state_shape, const KernelCall& call) {
  Tensor present = call.has_output(Op::kPresentState)
                       ? call.output(Op::kPresentState)
                       : call.context().allocate(ElementType::Float32, state_shape);
  call.has_input(Op::kPastState) ? copy_elements(call.input(Op::kPastState), present)
                                 : fill_elements(Tensor(ElementType::Float32, {}), present);
  float *states = present.mutable_data<float>().data(), *kept = scratch_floats(call);
  if (call.has_input(Op::kDecay))
    simd::apply({simd::ElementOp::Exp}, {input_floats(call, Op::kDecay), 0}, {kept, 0}, 1,
                call.input(Op::kDecay).size(), {});
  const int64_t columns = simd::recurrent_columns(), parts = ceil_div(state_shape[3], columns),
                part_size = state_shape[2] * columns;
  call.context().require_memory(byte_size(ElementType::Float32, Shape{worker_count(), part_size}));
  parallel_for(
      state_shape[0] * op.value_heads * parts, grain_for(part_size * call.input(0).shape()[1]),
      [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; ++task) {
          check_cancelled();
          simd::advance(
              head_of(op, call, kept, states, task / parts / op.value_heads, task / parts % op.value_heads),
              task % parts * columns, for_this_thread<StateColumns>().at_least<float>(part_size));
        }
      });
}

}  // namespace

void claim_linear_attention(Planner& planner, const Node& node) {
  const auto& op = node.op->as<Op>();
  if (op.window != 0 || node.output(Op::kTrajectory) != kAbsent || node.output(0) == kAbsent)
    return planner.refuse(node, "its earlier states are wanted");
  if (node.input(Op::kPastState) != kAbsent && !planner.is_float(node.input(Op::kPastState)))
    return planner.refuse(node, "its state is not float32");
  const Shape& queries = planner.shape(node.inputs[0]);
  const Shape state_shape{queries[0], op.value_heads, queries[2] / op.query_heads,
                          planner.shape(node.inputs[2])[2] / op.value_heads};
  Claim claim = claim_as_it_is(node, simd::kernel_name("linear_attention"));
  if (node.input(Op::kDecay) != kAbsent)
    claim.scratch_bytes = byte_size(ElementType::Float32, planner.shape(node.input(Op::kDecay)));
  claim.run = [&op, state_shape](const KernelCall& call) { run(op, state_shape, call); };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
