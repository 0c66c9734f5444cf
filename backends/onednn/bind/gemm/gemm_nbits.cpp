// MatMulNBits, which a pass makes of the other block formats too.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/reference/extensions/quantized.h"
#include "core/convert.h"

namespace sardonyx::onednn {
namespace {

using ops::MatMulNBits;

const float* pack_zero_points(Planner& planner, const MatMulNBits& op, ValueId value) {
  if (value == kAbsent) return nullptr;
  const ConstantPtr& constant = planner.graph()[value].constant;
  const Panels panels(op.blocks(), op.columns);
  const auto pack = [&](const Tensor& stored, float* to) {
    pack_elements<simd::Float32Gemm>(panels, to, [&](int64_t block, int64_t column) {
      return static_cast<float>(reference::zero_point_of(op, &stored, column, block));
    });
  };
  return planner.weights().packed<float>(
      constant, fmt::format("{} by {} zero points of {} bits", op.blocks(), op.columns, op.bits),
      panels.size(), pack);
}

// With their zero points taken off, and no larger than a byte.
bool has_whole_codes(Planner& planner, const Node& node, const MatMulNBits& op) {
  const ValueId zero_points = node.input(MatMulNBits::kZeroPoints);
  if (zero_points == kAbsent) return op.codebook == nullptr;
  const auto check = [](const Tensor& stored, bool* answer) {
    *answer = std::ranges::all_of(widen<double>(stored), [](double zero) {
      return zero == std::round(zero) && zero >= 0 && zero < 256;
    });
  };
  return *planner.weights().packed<bool>(planner.graph()[zero_points].constant, "is whole", 1, check);
}

Weights pack_blocks(Planner& planner, const Node& node, const MatMulNBits& op) {
  const Panels panels(op.depth, op.columns);
  const float* words =
      packed_words(planner, node.input(MatMulNBits::kWeights), {op.bytes_per_column() / 4, op.columns, true});
  const simd::BitPanel first{
      .words = reinterpret_cast<const std::uint32_t*>(words),
      .scales = packed_words(planner, node.input(MatMulNBits::kScales), {op.blocks(), op.columns, true}),
      .zero_points = pack_zero_points(planner, op, node.input(MatMulNBits::kZeroPoints)),
      .codebook = op.codebook != nullptr ? op.codebook->data() : nullptr,
      .width = panels.width,
      .block_size = op.block_size,
      .bits = op.bits};
  const bool is_short = op.blocks() * op.block_size <= kLongestPackedRow;
  return {.form = first,
          .panels = panels,
          .may_round_to_bfloat16 = planner.rounds_products() && is_short,
          .may_round_to_int8 =
              planner.precision() == Precision::Fast && is_short && op.allows_int8 && op.bits == 4,
          .takes_three_terms =
              is_short && op.block_size >= 32 && has_whole_codes(planner, node, op) && simd::has_amx()};
}

}  // namespace

void claim_gemm_nbits(Planner& planner, const Node& node) {
  const auto& op = node.op->as<MatMulNBits>();
  for (const int input : {MatMulNBits::kWeights, MatMulNBits::kScales, MatMulNBits::kZeroPoints}) {
    if (node.input(input) != kAbsent && !planner.graph().is_weight(node.input(input)))
      return planner.refuse(node, "its weights are not constant");
  }
  if (element_count(planner.shape(node.input(MatMulNBits::kWeights))) == 0)
    return planner.refuse(node, "its weights are empty");
  if (node.input(MatMulNBits::kBlockIndices) != kAbsent)
    return planner.refuse(node, "its blocks are given by g_idx");
  // A block's scale multiplies its sum, which is the same only while it is finite.
  if (!planner.weights().is_finite(planner.graph()[node.input(MatMulNBits::kScales)].constant))
    return planner.refuse(node, "a scale is not finite");
  if (8 % op.bits != 0) return planner.refuse(node, "its bits are unusual");

  Stage anchor{{}, {&node}, node.outputs[0]};
  if (const ValueId bias = node.input(MatMulNBits::kBias); bias != kAbsent)
    anchor.post_ops.push_back(post_op_with(planner, ElementOp::Add, bias, planner.shape(node.outputs[0])));
  claim_product_with(planner, node.inputs[0], pack_blocks(planner, node, op), std::move(anchor),
                     "few_bits_product");
}

}  // namespace sardonyx::onednn
