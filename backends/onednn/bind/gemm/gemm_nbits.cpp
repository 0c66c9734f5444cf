// MatMulNBits. One or two rows, as in decoding, are multiplied by the packed weights themselves. For more, a
// part of a panel at a time is expanded into the cache.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/kernels/gemm/nbits_microkernel.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/reference/extensions/quantized.h"
#include "core/threads/workers.h"

namespace sardonyx::onednn {
namespace {

using ops::MatMulNBits;

constexpr int64_t kMaxDepthAtOnce = 512;
constexpr int64_t kMaxRowsAtOnce = 132;
constexpr int64_t kPanelsInTask = 4;

class NBitsGemm {
 public:
  NBitsGemm(Planner& planner, const Node& node, Epilogue epilogue)
      : op_(node.op->as<MatMulNBits>()),
        rows_(element_count(planner.shape(node.inputs[0])) / op_.depth),
        word_panels_(op_.bytes_per_column() / 4, op_.columns),
        block_panels_(op_.blocks(), op_.columns),
        words_(reinterpret_cast<const std::uint32_t*>(
            packed_matrices(planner, node.input(MatMulNBits::kWeights), true, word_panels_))),
        scales_(packed_matrices(planner, node.input(MatMulNBits::kScales), true, block_panels_)),
        zero_points_(pack_zero_points(planner, node.input(MatMulNBits::kZeroPoints))),
        column_tasks_(ceil_div(word_panels_.count(), kPanelsInTask)),
        row_tasks_(ceil_div(rows_, kMaxRowsAtOnce)),
        workers_(static_cast<int>(
            std::clamp<int64_t>(rows_ * op_.depth / 256 * op_.columns / 128, 1, worker_count()))),
        epilogue_(std::move(epilogue)) {
    if (!has_few_rows()) epilogue_.split_off_tile_epilogue();
  }

  std::size_t scratch_bytes() const {
    return sizeof(float) * std::max(has_few_rows() ? rows_ * floats_per_row() : 0,
                                    workers_ * kMaxDepthAtOnce * word_panels_.width);
  }

  void operator()(const KernelCall& call) const {
    const bool stays_packed = has_few_rows() && prepare_rows(call);
    run_tasks(workers_, row_tasks_ * column_tasks_, [&](int worker, int64_t task) {
      const int64_t row = rows_ * (task / column_tasks_) / row_tasks_;
      const int64_t column = task % column_tasks_ * kPanelsInTask * word_panels_.width;
      const Block block{row, rows_ * (task / column_tasks_ + 1) / row_tasks_ - row, column,
                        std::min(kPanelsInTask * word_panels_.width, op_.columns - column)};
      stays_packed ? multiply_packed(call, block) : multiply_expanded(call, block, worker);
      epilogue_.apply(call, result(call).from(row, column), block);
    });
  }

 private:
  const float* pack_zero_points(Planner& planner, ValueId value) const {
    if (value == kAbsent) return nullptr;
    const ConstantPtr& constant = planner.graph()[value].constant;
    const auto fill = [&](int64_t first, int64_t columns, simd::Rows<float> panel) {
      for (int64_t i = 0; i < columns * op_.blocks(); ++i) {
        const int64_t column = i / op_.blocks(), block = i % op_.blocks();
        panel.row(block)[column] =
            static_cast<float>(reference::zero_point_of(op_, &constant->tensor(), first + column, block));
      }
    };
    return planner.weights().derived<float>(
        constant, fmt::format("{} by {} zero points of {} bits", op_.blocks(), op_.columns, op_.bits),
        block_panels_.size(), [&](float* to) { pack_panels(block_panels_, to, fill); });
  }

  bool has_few_rows() const { return rows_ <= 2; }
  int64_t floats_per_row() const { return round_up(op_.blocks() * (op_.block_size + 1), 16); }
  simd::Rows<float> result(const KernelCall& call) const { return {output_floats(call), op_.columns}; }

  simd::PreparedRow prepared(const KernelCall& call, int64_t row) const {
    float* elements = scratch_floats(call) + row * floats_per_row();
    return {elements, elements + op_.blocks() * op_.block_size};
  }

  // False if a row is not finite: taking the zero points off afterwards would turn an infinity into NaN.
  bool prepare_rows(const KernelCall& call) const {
    for (int64_t row = 0; row < rows_; ++row) {
      const simd::PreparedRow to = prepared(call, row);
      simd::prepare_row(input_floats(call, 0) + row * op_.depth, op_.depth, op_.block_size, op_.bits, to);
      if (!std::all_of(to.sums, to.sums + op_.blocks(), [](float sum) { return std::isfinite(sum); }))
        return false;
    }
    return true;
  }

  simd::BitPanel part_of(int64_t panel, int64_t first_block, int64_t blocks) const {
    const int64_t width = word_panels_.stride_of(panel);
    const int64_t offset = block_panels_.offset_of(panel) + first_block * width;
    return {.words =
                words_ + word_panels_.offset_of(panel) + first_block * op_.block_size * op_.bits / 32 * width,
            .scales = scales_ + offset,
            .zero_points = zero_points_ != nullptr ? zero_points_ + offset : nullptr,
            .width = width,
            .blocks = blocks,
            .block_size = op_.block_size,
            .bits = op_.bits};
  }

  void multiply_packed(const KernelCall& call, const Block& block) const {
    std::array<float, simd::kWidestPanel> sums;
    for (int64_t column = block.column; column < block.column + block.columns; column += word_panels_.width) {
      const int64_t panel = column / word_panels_.width;
      for (int64_t row = 0; row < rows_; ++row) {
        simd::multiply_row(prepared(call, row), part_of(panel, 0, op_.blocks()), sums.data());
        std::copy_n(sums.begin(), word_panels_.columns_of(panel), result(call).row(row) + column);
      }
    }
  }

  void multiply_expanded(const KernelCall& call, const Block& block, int worker) const {
    float* expanded = scratch_floats(call) + worker * kMaxDepthAtOnce * word_panels_.width;
    const simd::Rows<const float> left{input_floats(call, 0), op_.depth};
    const int64_t step = kMaxDepthAtOnce / op_.block_size;
    for (int64_t first = 0; first < op_.blocks(); first += step) {
      const int64_t k = first * op_.block_size, blocks = std::min(step, op_.blocks() - first);
      for (int64_t column = block.column; column < block.column + block.columns;
           column += word_panels_.width) {
        const int64_t panel = column / word_panels_.width;
        const simd::Rows<float> sums = result(call).from(block.row, column);
        simd::expand_panel(part_of(panel, first, blocks), expanded);
        simd::Float32Gemm::multiply(
            {.a = left.from(block.row, k),
             .b = expanded,
             .c = sums,
             .m = block.rows,
             .k = std::min(blocks * op_.block_size, op_.depth - k),
             .n = word_panels_.columns_of(panel),
             .epilogue = epilogue_.tile_epilogue(call)
                             .from(block.row, column)
                             .of_part(sums, first == 0, first + blocks == op_.blocks()),
             .prefetch = expanded});
      }
    }
  }

  MatMulNBits op_;
  int64_t rows_;
  Panels word_panels_;
  Panels block_panels_;
  const std::uint32_t* words_;
  const float* scales_;
  const float* zero_points_;
  int64_t column_tasks_;
  int64_t row_tasks_;
  int workers_;
  Epilogue epilogue_;
};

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
  if (8 % op.bits != 0 || op.block_size > kMaxDepthAtOnce)
    return planner.refuse(node, "its bits or block size are unusual");

  Stage anchor{{}, {&node}, node.outputs[0]};
  if (const ValueId bias = node.input(MatMulNBits::kBias); bias != kAbsent)
    anchor.post_ops.push_back(post_op_with(planner, ElementOp::Add, bias, planner.shape(node.outputs[0])));
  Claim claim{.inputs = {{node.inputs[0]}}, .kernel = simd::kernel_name("few_bits_product")};
  NBitsGemm product(planner, node, fuse_epilogue(claim, planner, std::move(anchor), {.columns = op.columns}));
  claim.scratch_bytes = product.scratch_bytes();
  claim.run = std::move(product);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
