// Layer and RMS normalisation. The scale and the bias are post-ops, and Casts from and to half precision are
// taken in.
#include "ops/nn/normalization.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/attention/rows.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/onednn/kernels/thread_local.h"
#include "backends/onednn/planning/epilogue.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"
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

struct WideRows : GrowingBuffer {};

void claim_normalization(Planner& planner, Normalization norm) {
  const int64_t columns = norm.columns;
  const int64_t rows = element_count(planner.shape(norm.input)) / columns;
  const int64_t block_rows = std::max<int64_t>(4096 / columns, 1);
  const Node* widening = planner.free_producer(norm.input, "Cast");
  const bool reads_halves = widening != nullptr && widens_halves(planner, *widening);
  Claim claim{.inputs = {{reads_halves ? widening->inputs[0] : norm.input}},
              .kernel = simd::kernel_name(norm.centre ? "layer_norm" : "rms_norm")};
  const Epilogue epilogue = fuse_epilogue(claim, planner, std::move(norm.anchor), {.columns = columns});
  const Node* narrowing = planner.free_only_reader(claim.outputs[0].value, "Cast");
  const bool writes_halves =
      narrowing != nullptr && kHalfFloats.contains(planner.graph()[narrowing->outputs[0]].type.element);
  if (writes_halves) {
    claim.nodes.push_back(narrowing);
    claim.outputs = {{narrowing->outputs[0]}};
  }
  claim.run = [=, centre = norm.centre, epsilon = norm.epsilon](const KernelCall& call) {
    parallel_for(rows, grain_for(2 * columns), [&](int64_t begin, int64_t end) {
      float* spare =
          writes_halves ? for_this_thread<WideRows>().at_least<float>(block_rows * columns) : nullptr;
      for (int64_t row = begin; row < end; row += block_rows) {
        const int64_t count = std::min(block_rows, end - row), first = row * columns;
        const simd::Rows<float> result{writes_halves ? spare : output_floats(call) + first, columns};
        if (reads_halves)
          simd::read_floats(call.input(0).type(), input_as<std::byte>(call, 0) + 2 * first, count * columns,
                            result.data);
        simd::normalize_rows({reads_halves ? result.data : input_floats(call, 0) + first, columns}, result,
                             count, columns, centre, epsilon);
        epilogue.apply(call, result, {row, count, 0, columns});
        if (writes_halves)
          simd::write_floats(result.data, count * columns, call.output(0).type(),
                             output_as<std::byte>(call) + 2 * first);
      }
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

bool widens_halves(const Planner& planner, const Node& node) {
  return node.is("Cast") && kHalfFloats.contains(planner.graph()[node.inputs[0]].type.element) &&
         planner.is_float(node.outputs[0]);
}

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
