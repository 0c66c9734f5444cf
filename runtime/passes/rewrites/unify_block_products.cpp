// Every product with weights of a few bits becomes a MatMulNBits of 2, 4 or 8: a MatMul or Gemm after a
// DequantizeLinear, MatMulBnb4, MatMulFpQ4, and MatMulNBits itself with other bits or with `g_idx`.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/reference/extensions/quantized.h"
#include "core/convert.h"
#include "core/type_set.h"
#include "ops/math/matmul.h"
#include "ops/math/quantization.h"
#include "runtime/passes/rewrites/block_weights.h"
#include "runtime/passes/rewrites/quantization.h"

namespace sardonyx::passes {
namespace {

using enum ElementType;
using Codes = std::span<std::uint8_t>;
using ops::MatMulNBits;
using ops::packed_value;

constexpr int64_t kSmallestBlock = 16;

/// The largest size that MatMulNBits takes, and of which a block is a whole number.
int64_t divisor_of(int64_t block_size) {
  const int64_t size = std::gcd(block_size, 256);
  require(size >= kSmallestBlock, "its blocks are not multiples of 16");
  return size;
}

ConstantPtr require_constant(Rewriter& graph, ValueId value, int64_t size) {
  ConstantPtr constant = graph.constant(value);
  require(constant && size > 0 && constant->size() == size,
          "its weights are not constant, or not of their stated size");
  return constant;
}

ElementType input_type(Rewriter& graph, const Node& node) {
  const ElementType type = graph.type(node.input(0));
  require(type == Float32 || kHalfFloats.contains(type), "its input is not of float32 or of 16 bits");
  return type;
}

struct CodeFormat {
  int bits;
  /// What makes a code unsigned.
  int offset;
};

std::optional<CodeFormat> format_of(ElementType type) {
  switch (type) {
    case Int2: return {{2, 2}};
    case UInt2: return {{2, 0}};
    case Int4: return {{4, 8}};
    case UInt4:
    case Float4E2M1: return {{4, 0}};
    case Int8: return {{8, 128}};
    case UInt8: return {{8, 0}};
    default: return std::nullopt;
  }
}

Term from_dequantize(Rewriter& graph, const Node& node, const Node& dequantize, const ConstantPtr& stored,
                     bool is_turned) {
  const auto [bits, offset] = format_of(stored->type()).value();
  const auto& quantization = dequantize.op->as<ops::LinearQuantization>();
  const int depth_axis = is_turned ? 1 : 0;
  const int64_t depth = stored->shape()[depth_axis], columns = stored->shape()[1 - depth_axis];
  const ConstantPtr scales = graph.constant(dequantize.input(1));
  const ElementType type = input_type(graph, node);
  require(scales && graph.type(dequantize.output(0)) == type && (type == Float32 || scales->type() == type),
          "its scales are not constant, or not of its input's type");
  const bool has_blocks = quantization.block_size > 0 && scales->size() > 1;
  require(scales->size() == 1 ||
              normalize_axis(quantization.axis, 2) == (has_blocks ? depth_axis : 1 - depth_axis),
          "its scales change along the other axis");
  const int64_t given_size = has_blocks ? std::min(quantization.block_size, depth) : depth,
                blocks = ceil_div(depth, given_size);
  const Shape wanted = !has_blocks ? Shape{columns}
                       : is_turned ? Shape{columns, blocks}
                                   : Shape{blocks, columns};
  require(scales->size() == 1 || scales->shape() == wanted, "its scales do not suit its weights");
  const ConstantPtr zero_points = graph.constant(dequantize.input(2), stored->type());
  require(dequantize.input(2) == kAbsent ||
              (zero_points && zero_points->shape() == scales->shape() && stored->type() != Float4E2M1),
          "its zero points do not suit its scales");

  const int64_t block_size =
      blocks == 1 ? std::clamp<int64_t>(std::bit_floor<uint64_t>(depth / 4), kSmallestBlock, 256)
                  : divisor_of(given_size);
  const auto by_block = [&](const Constant& parameter, int addend) {
    return [=, numbers = widen<double>(parameter.transient())](int64_t column, int64_t block) {
      const int64_t given = block * block_size / given_size;
      return addend + numbers[numbers.size() == 1 ? 0
                              : is_turned         ? column * blocks + given
                                                  : given * columns + column];
    };
  };
  BlockWeights weights{.op = {depth, columns, bits, block_size},
                       .type = type,
                       .stored = stored,
                       .scale = by_block(*scales, 0)};
  weights.read_column = [=](const Tensor& from, int64_t column, Codes codes) {
    const std::byte* first = from.bytes().data() + column * (is_turned ? depth : 1);
    for (int64_t k = 0; k < depth; ++k)
      codes[k] = (std::to_integer<int>(first[k * (is_turned ? 1 : columns)]) + offset) & ((1 << bits) - 1);
  };
  if (stored->type() == Float4E2M1) {
    weights.op.codebook = &ops::kFloat4E2M1;
  } else if (zero_points) {
    weights.zero_point = by_block(*zero_points, offset);
  } else {
    weights.zero_point = [=](int64_t /*column*/, int64_t /*block*/) { return offset; };
  }
  return multiply_by_blocks(graph, graph[node.input(0)], weights);
}

void unify_dequantized(Rewriter& graph, const Node& node) {
  const Node* right = graph.producer(node.input(1));
  const Node* turn =
      right != nullptr && right->is("Transpose") && swaps_matrix(graph, *right) ? right : nullptr;
  const Node* dequantize = turn != nullptr ? graph.producer(turn->input(0)) : right;
  if (dequantize == nullptr || !dequantize->is("DequantizeLinear")) return;
  const ConstantPtr stored = graph.constant(dequantize->input(0));
  if (!stored || !format_of(stored->type()) || stored->shape().size() != 2 || stored->size() == 0) return;
  graph.replace({&node}, node.outputs, [&] {
    const ops::Gemm gemm = node.is("Gemm") ? node.op->as<ops::Gemm>() : ops::Gemm{1, 1};
    require(gemm.alpha == 1 && gemm.beta == 1 && !gemm.transpose_a,
            "it scales its terms, or transposes its input");
    require(!node.is("Gemm") || graph.rank(node.input(0)) == 2, "its input may not be a matrix");
    const bool is_turned = gemm.transpose_b != (turn != nullptr);
    const ValueId bias = node.input(2);
    require(bias == kAbsent || graph.shape(bias) == Shape{stored->shape()[is_turned ? 0 : 1]},
            "its bias is not one for each column");
    graph.absorb(*dequantize);
    graph.absorb(*right);
    const Term product = from_dequantize(graph, node, *dequantize, stored, is_turned);
    return bias == kAbsent ? Replacement(product) : Replacement({product + graph[bias]}, product);
  });
}

Term from_bnb4(Rewriter& graph, const Node& node) {
  const auto op = node.op->as<ops::MatMulBnb4>();
  require(op.transposed, "its blocks run across the columns");
  // Its blocks run on from one column into the next.
  const int64_t block_size = divisor_of(std::gcd(op.block_size, op.depth)), count = op.depth * op.columns;
  const ConstantPtr stored = require_constant(graph, node.input(1), ceil_div(count, 2));
  const ConstantPtr absmax = require_constant(graph, node.input(2), ceil_div(count, op.block_size));
  const ElementType type = input_type(graph, node);
  require(stored->type() == UInt8 && absmax->type() == type, "its weights are of the wrong types");
  const auto read_column = [op](const Tensor& from, int64_t column, Codes codes) {
    const std::byte* bytes = from.bytes().data() + column * op.depth / 2;
    for (int64_t k = 0; k < op.depth; ++k) codes[k] = packed_value(bytes, k ^ 1, 4);
  };
  const auto scale = [&, numbers = widen<double>(absmax->transient())](int64_t column, int64_t block) {
    return numbers[(column * op.depth + block * block_size) / op.block_size];
  };
  return multiply_by_blocks(
      graph, graph[node.input(0)],
      {{op.depth, op.columns, 4, block_size, false, op.is_normal_float ? &ops::kNf4 : &ops::kFp4},
       type,
       stored,
       read_column,
       scale});
}

Term from_fp_q4(Rewriter& graph, const Node& node) {
  const auto op = node.op->as<ops::MatMulFpQ4>();
  const Ints matrix = graph.integers(node.input(2)).value_or(Ints{});
  require(matrix.size() == 2 && matrix[0] > 0 && matrix[1] > 0 && input_type(graph, node) == Float32,
          "its weights have no constant shape");
  const int64_t depth = matrix[0], columns = matrix[1], blocks = ceil_div(depth, op.block_size);
  const ConstantPtr stored = require_constant(
      graph, node.input(1), checked_multiply(checked_multiply(blocks, columns), op.bytes_per_block()));
  require(stored->type() == UInt8, "its weights are of the wrong types");
  const auto block_in = [=](const Tensor& from, int64_t column, int64_t block) {
    return from.bytes().data() + (column * blocks + block) * op.bytes_per_block();
  };
  const auto read_column = [=](const Tensor& from, int64_t column, Codes codes) {
    for (int64_t k = 0; k < depth; ++k) {
      const std::byte* block = block_in(from, column, k / op.block_size) + op.header_bytes();
      codes[k] = packed_value(block + k % op.block_size / 32 * 16 + k % 16, k / 16 % 2, 4);
    }
  };
  const Tensor bytes = stored->transient();
  const auto scale = [&](int64_t column, int64_t block) {
    float number = 0;
    std::memcpy(&number, block_in(bytes, column, block), sizeof number);
    return number;
  };
  const auto zero_point = [&](int64_t column, int64_t block) {
    return op.has_zero_point ? std::to_integer<int>(block_in(bytes, column, block)[sizeof(float)]) : 8;
  };
  return multiply_by_blocks(
      graph, graph[node.input(0)],
      {{depth, columns, 4, op.block_size}, Float32, stored, read_column, scale, zero_point});
}

/// The positions along the depth, block after block.
Ints order_of(Rewriter& graph, const Node& node, const MatMulNBits& op) {
  Ints order(op.depth);
  std::iota(order.begin(), order.end(), 0);
  if (node.input(MatMulNBits::kBlockIndices) == kAbsent) return order;
  const ConstantPtr given = require_constant(graph, node.input(MatMulNBits::kBlockIndices), op.depth);
  require(given->type() == Int32 && given->shape().size() == 1, "its g_idx is no vector of int32");
  const Ints blocks = widen<int64_t>(given->tensor());
  std::ranges::stable_sort(order, {}, [&](int64_t k) { return blocks[k]; });
  for (int64_t i = 0; i < op.depth; ++i)
    require(blocks[order[i]] == i / op.block_size, "its g_idx makes blocks of other sizes");
  return order;
}

Replacement from_unusual_nbits(Rewriter& graph, const Node& node, const MatMulNBits& op) {
  const ElementType type = input_type(graph, node);
  const ConstantPtr stored =
      require_constant(graph, node.input(MatMulNBits::kWeights), op.columns * op.bytes_per_column());
  const ConstantPtr scales =
      require_constant(graph, node.input(MatMulNBits::kScales), op.columns * op.blocks());
  require(stored->type() == UInt8 && scales->type() == type, "its weights are of the wrong types");
  const ValueId zeros = node.input(MatMulNBits::kZeroPoints);
  const bool are_packed = graph.type(zeros) == UInt8;
  require(zeros == kAbsent || are_packed || graph.type(zeros) == type, "its weights are of the wrong types");
  const ConstantPtr zero_points =
      zeros == kAbsent
          ? nullptr
          : require_constant(graph, zeros,
                             op.columns * (are_packed ? op.zero_point_bytes_per_column() : op.blocks()));
  const Ints order = order_of(graph, node, op);
  BlockWeights weights{.op = op, .type = type, .stored = stored};
  weights.op.bits = static_cast<int>(std::bit_ceil<unsigned>(op.bits));
  weights.read_column = [op, order](const Tensor& from, int64_t column, Codes codes) {
    for (int64_t k = 0; k < op.depth; ++k)
      codes[k] = packed_value(from.bytes().data() + column * op.bytes_per_column(), order[k], op.bits);
  };
  weights.scale = [&, numbers = widen<double>(scales->transient())](int64_t column, int64_t block) {
    return numbers[column * op.blocks() + block];
  };
  weights.zero_point = [&](int64_t column, int64_t block) {
    return reference::zero_point_of(op, zero_points ? &zero_points->tensor() : nullptr, column, block);
  };
  Term input = graph[node.input(0)];
  if (!std::ranges::is_sorted(order)) {
    const std::optional<Shape> shape = graph.shape(node.input(0));
    require(shape && !shape->empty() && shape->back() == op.depth,
            "its input may not be as deep as its weights");
    input = call("Gather", {input, order}, {{"axis", -1}});
  }
  return multiply_by_blocks(graph, input, weights, node.input(MatMulNBits::kBias));
}

}  // namespace

void unify_block_products(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    if (node.is("MatMul") || node.is("Gemm")) unify_dequantized(graph, node);
    if (node.is(ops::MatMulBnb4::kName))
      graph.replace({&node}, node.outputs, [&] { return from_bnb4(graph, node); });
    if (node.is(ops::MatMulFpQ4::kName))
      graph.replace({&node}, node.outputs, [&] { return from_fp_q4(graph, node); });
    if (!node.is(MatMulNBits::kName)) return;
    const auto& op = node.op->as<MatMulNBits>();
    if (8 % op.bits != 0 || node.input(MatMulNBits::kBlockIndices) != kAbsent)
      graph.replace({&node}, node.outputs, [&] { return from_unusual_nbits(graph, node, op); });
  });
}

}  // namespace sardonyx::passes
