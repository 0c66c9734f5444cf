// Element-wise nodes without an anchor: a whole chain runs on one small block after another.
#include <algorithm>
#include <array>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/quantized/byte_arithmetic.h"
#include "backends/onednn/planning/epilogue.h"
#include "backends/onednn/planning/quantization.h"
#include "core/indexing/broadcast.h"
#include "core/memory.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Fits the first-level cache beside an operand.
constexpr int64_t kBlockFloats = 2048;

std::optional<Stage> first_stage(const Planner& planner, const Node& node) {
  const auto loading = [&](ValueId input, Stage stage) {
    stage.post_ops.insert(stage.post_ops.begin(),
                          post_op_with(planner, ElementOp::Load, input, planner.shape(stage.result)));
    return stage;
  };
  if (auto rounding = match_fake_quantization(planner, node))
    return loading(node.inputs[0], std::move(*rounding));
  for (const int running : {0, 1}) {
    if (auto post_ops = post_ops_of(planner, node, running))
      return loading(node.inputs[running], {std::move(*post_ops), {&node}, node.outputs[0]});
  }
  return std::nullopt;
}

Layout choose_layout(const Planner& planner, const Stage& stage) {
  const auto is_nhwc = [&](const PostOp& post_op) {
    return post_op.operand != kAbsent && planner.layout_of(post_op.operand) == kNhwc;
  };
  const auto suits = [&](const PostOp& post_op) { return suits_layout(planner, post_op, kNhwc); };
  const bool stays =
      std::ranges::any_of(stage.post_ops, is_nhwc) && std::ranges::all_of(stage.post_ops, suits);
  return stays ? kNhwc : Layout::RowMajor;
}

// As many trailing axes as every operand either runs along or is constant on.
int64_t longest_rows(const std::vector<PostOp>& post_ops, const Shape& result, Layout layout) {
  std::vector<Shape> operands;
  for (const PostOp& post_op : post_ops) {
    if (post_op.reads_memory()) operands.push_back(stored_shape(post_op.shape, layout));
  }
  return BroadcastPlan(stored_shape(result, layout), operands).shape().back();
}

}  // namespace

void claim_elementwise(Planner& planner, const Node& node) {
  if (is_identity(planner, node)) {
    const Layout layout = planner.layout_of(node.inputs[0]);
    return planner.add(
        {{&node}, {{node.inputs[0], layout}}, {{node.outputs[0], layout}}, {}, true, {}, "view"});
  }
  std::optional<Stage> first = first_stage(planner, node);
  if (!first) return planner.refuse(node, "there is no fast kernel for it");

  const Layout layout = choose_layout(planner, *first);
  const PostOpChain chain = follow_chain(planner, std::move(*first), {.layout = layout, .takes_bytes = true});
  const std::vector<PostOp> post_ops = chain.post_ops();
  if (try_byte_arithmetic(planner, chain, post_ops, layout)) return;
  const Shape& shape = planner.shape(chain.result());
  const int64_t columns = longest_rows(post_ops, shape, layout);
  const int64_t rows = element_count(shape) / columns;
  const int64_t block_rows = std::max<int64_t>(kBlockFloats / columns, 1);
  const int64_t blocks_in_row = ceil_div(columns, kBlockFloats);

  Claim claim{.kernel = simd::kernel_name("elementwise")};
  adopt_chain(claim, planner, chain, layout);
  if (post_ops.front().operand != kAbsent && post_ops.front().shape == shape) claim.may_overwrite = 0;
  claim.run = [=, epilogue = Epilogue(post_ops, {layout, columns}, claim)](const KernelCall& call) {
    parallel_for(
        ceil_div(rows, block_rows) * blocks_in_row, grain_for(kBlockFloats), [&](int64_t begin, int64_t end) {
          alignas(kAlignment) std::array<float, kBlockFloats> scratch;
          for (int64_t index = begin; index < end; ++index) {
            const int64_t row = index / blocks_in_row * block_rows;
            const int64_t column = index % blocks_in_row * kBlockFloats;
            const Block block{row, std::min(block_rows, rows - row), column,
                              std::min(kBlockFloats, columns - column)};
            float* place =
                epilogue.stores_bytes() ? scratch.data() : output_floats(call) + row * columns + column;
            epilogue.apply(call, {place, block.columns}, block);
          }
        });
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
