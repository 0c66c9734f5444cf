// Layer and RMS normalisation. The scale and the bias are post-ops.
#include "ops/nn/normalization.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/onednn/planning/epilogue.h"
#include "core/threads/parallel.h"
#include "ops/math/reduction.h"

namespace sardonyx::onednn {
namespace {

struct Normalization {
  ValueId input;
  int64_t columns;
  bool centre;
  float epsilon;
  Stage anchor;
};

void claim_normalization(Planner& planner, Normalization norm) {
  const int64_t columns = norm.columns;
  const int64_t rows = element_count(planner.shape(norm.input)) / columns;
  const int64_t block_rows = std::max<int64_t>(4096 / columns, 1);
  Claim claim{.inputs = {{norm.input}}, .kernel = simd::kernel_name(norm.centre ? "layer_norm" : "rms_norm")};
  claim.run = [=, centre = norm.centre, epsilon = norm.epsilon,
               epilogue = fuse_epilogue(claim, planner, std::move(norm.anchor), {.columns = columns})](
                  const KernelCall& call) {
    const simd::Rows<const float> input{input_floats(call, 0), columns};
    const simd::Rows<float> output{output_floats(call), columns};
    parallel_for(rows, grain_for(2 * columns), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += block_rows) {
        const int64_t count = std::min(block_rows, end - row);
        simd::normalize_rows(input.from(row), output.from(row), count, columns, centre, epsilon);
        epilogue.apply(call, output.from(row), {row, count, 0, columns});
      }
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

void claim_layer_normalization(Planner& planner, const Node& node) {
  if (node.output(1) != kAbsent || node.output(2) != kAbsent)
    return planner.refuse(node, "its statistics are wanted");
  const auto& op = node.op->as<ops::LayerNormalization>();
  const Shape& shape = planner.shape(node.inputs[0]);
  const int64_t columns = element_count(ShapeView(shape).subspan(normalize_axis(op.axis, std::ssize(shape))));
  Stage anchor{{}, {&node}, node.outputs[0]};
  for (const auto& [input, element_op] : {std::pair{1, ElementOp::Mul}, std::pair{2, ElementOp::Add}}) {
    if (node.input(input) == kAbsent ||
        (element_op == ElementOp::Mul && planner.scalar(node.input(input)) == 1.F))
      continue;
    if (!planner.is_float(node.input(input))) return planner.refuse(node, "its parameters are not float32");
    const PostOp& post_op =
        anchor.post_ops.emplace_back(post_op_with(planner, element_op, node.input(input), shape));
    if (post_op.reads_memory() && !walk_operand(post_op, Layout::RowMajor, columns)) {
      return planner.refuse(node, "its parameters repeat within the normalised axes");
    }
  }
  claim_normalization(
      planner, {node.inputs[0], columns, node.is("LayerNormalization"), op.epsilon, std::move(anchor)});
}

}  // namespace sardonyx::onednn
