#include "ops/extensions/quantized.h"

#include <algorithm>
#include <array>
#include <bit>

#include "ops/extensions/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

// Keeps every product of these sizes inside 64 bits.
constexpr int64_t kMaxSize = int64_t{1} << 28;

int64_t parse_size(const NodeParser& node, std::string_view name, std::optional<int64_t> fallback = {}) {
  const int64_t size = parse_positive(node, name, fallback);
  if (size > kMaxSize) invalid_model("{} is {}, and the limit is {}", name, size, kMaxSize);
  return size;
}

int64_t parse_block_size(const NodeParser& node, std::optional<int64_t> fallback) {
  const int64_t size = parse_size(node, "block_size", fallback);
  if (size < 16 || !std::has_single_bit(static_cast<uint64_t>(size)))
    invalid_model("block_size must be a power of two from 16 up, but is {}", size);
  return size;
}

MatMulNBits parse_matmul(NodeParser& node) {
  const auto bits = node.get<int64_t>("bits", 4);
  if (bits < 2 || bits > 8) invalid_model("bits must be from 2 to 8, but is {}", bits);
  if (node.get<int64_t>("weight_prepacked", 0) != 0)
    unsupported("weight_prepacked is not supported: it is the layout of a CUDA kernel");
  constexpr int kInt8Level = 4;
  return {parse_size(node, "K"), parse_size(node, "N"), static_cast<int>(bits),
          parse_block_size(node, std::nullopt), node.get<int64_t>("accuracy_level", 0) == kInt8Level};
}

/// Files have these both flat and with a row for each column.
void require_count(ShapeContext& node, Port port, int64_t count, std::string_view why) {
  if (const std::optional<Dims> shape = port.shape()) node.unify(product(*shape), count, why);
}

/// States that the first output is the first input times a matrix of [depth, columns].
void unify_product(ShapeContext& node, Dim depth, Dim columns) {
  const Port x = node.input(0), y = node.output(0);
  node.unify_ranks({x, y});
  std::optional<Dims> shape = shape_of_at_least(x, 1);
  if (!shape) return;
  node.unify(shape->back(), depth, "the last axis of A is the depth of the weights");
  shape->back() = columns;
  y.unify_shape(*shape);
}

void require_whole_blocks(const MatMulNBits& op, ShapeContext& node) {
  using Op = MatMulNBits;
  require_count(node, node.input(Op::kWeights), op.columns * op.bytes_per_column(),
                "B holds N columns of whole blocks");
  require_count(node, node.input(Op::kScales), op.columns * op.blocks(), "each block has a scale");
  if (const Port zero_points = node.input(Op::kZeroPoints); zero_points.type() != ElementType::Undefined) {
    const bool is_packed = zero_points.type() == ElementType::UInt8;
    require_count(node, zero_points,
                  op.columns * (is_packed ? op.zero_point_bytes_per_column() : op.blocks()),
                  "each block has a zero point");
  }
  if (const Port indices = node.input(Op::kBlockIndices))
    node.require_at_most(op.depth, indices.with_rank(1)[0], "g_idx has an entry for each of K");
}

void require_whole_blocks_or_none(const MatMulNBits& op, ShapeContext& node) {
  const std::optional<Dims> shape = node.input(MatMulNBits::kWeights).shape();
  if (!shape) return;
  if (shape->size() != 3 || std::ranges::none_of(*shape, [](Dim size) { return may_equal(size, 0); }))
    return require_whole_blocks(op, node);
  if (product(*shape).known() != 0) return;
  const std::array whole{op.columns, op.blocks(), op.block_size * op.bits / 8};
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    if (!may_equal((*shape)[axis], 0))
      node.unify((*shape)[axis], whole[axis], "each size of an empty B is 0 or that of a whole one");
  }
}

void infer_matmul(const MatMulNBits& op, ShapeContext& node) {
  using Op = MatMulNBits;
  unify_types({node.input(0), node.input(Op::kScales), node.input(Op::kBias), node.output(0)}, kFloats);
  node.input(Op::kWeights).unify_type(ElementType::UInt8);
  node.input(Op::kZeroPoints).require_type(kFloats | TypeSet{ElementType::UInt8});
  node.input(Op::kBlockIndices).require_type(kIndices);
  require_whole_blocks_or_none(op, node);
  node.input(Op::kBias).unify_shape(Dims{op.columns});
  unify_product(node, op.depth, op.columns);
}

MatMulBnb4 parse_bnb4(NodeParser& node) {
  const auto type = node.require<int64_t>("quant_type");
  if (type != 0 && type != 1) invalid_model("quant_type must be 0 for FP4 or 1 for NF4, but is {}", type);
  node.accept_without_effect({"training_mode"});
  const bool transposed = node.flag("transB", true);
  return {.depth = parse_size(node, transposed ? "K" : "N"),
          .columns = parse_size(node, transposed ? "N" : "K"),
          .block_size = parse_block_size(node, std::nullopt),
          .is_normal_float = type == 1,
          .transposed = transposed};
}

void infer_bnb4(const MatMulBnb4& op, ShapeContext& node) {
  unify_types({node.input(0), node.input(2), node.output(0)}, kFloats);
  node.input(1).unify_type(ElementType::UInt8);
  require_count(node, node.input(1), ceil_div(op.depth * op.columns, 2), "B has a byte for two weights");
  require_count(node, node.input(2), ceil_div(op.depth * op.columns, op.block_size),
                "each block has an absmax");
  unify_product(node, op.depth, op.columns);
}

MatMulFpQ4 parse_fp_q4(NodeParser& node) {
  const auto type = node.get<int64_t>("blk_quant_type", 1);
  if (type < 0 || type > 2) invalid_model("blk_quant_type must be 0, 1 or 2, but is {}", type);
  return {.block_size = type == 2 ? 64 : 32, .has_zero_point = type == 1};
}

void infer_fp_q4(const MatMulFpQ4& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFloats);
  node.input(1).unify_type(ElementType::UInt8);
  node.input(2).unify_type(ElementType::Int64);
  unify_sizes(node, node.input(2), {2}, "B_shape is that of a matrix");
  const std::optional<Dims> matrix = node.input(2).elements();
  if (!matrix) return;
  const Dim depth = matrix->front(), columns = matrix->back();
  unify_product(node, depth, columns);
  unify_sizes(node, node.input(1), {ceil_div(depth, op.block_size) * columns * op.bytes_per_block()},
              "B holds columns of whole blocks");
}

GatherBlockQuantized parse_gather(NodeParser& node) {
  const auto bits = node.get<int64_t>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) invalid_model("bits must be 2, 4 or 8, but is {}", bits);
  return {node.get<int64_t>("gather_axis", 0), node.get<int64_t>("quantize_axis", 1), static_cast<int>(bits),
          node.find<int64_t>("block_size") == 0 ? 0 : parse_block_size(node, 128)};
}

/// `shape` is that of the data once it is unpacked.
void unify_block_parameters(const GatherBlockQuantized& op, ShapeContext& node, Dims shape, int per_element) {
  const Port scales = node.input(2), zero_points = node.input(3);
  const int axis = normalize_axis(op.quantize_axis, std::ssize(shape));
  shape[axis] = op.block_size == 0 ? 1 : ceil_div(shape[axis], op.block_size);
  if (kTinyFloats.contains(node.input(0).type())) {
    if (zero_points) invalid_input("data of floats has no zero points");
    const Dims sizes = scales.with_rank(std::ssize(shape));
    node.unify(sizes[axis], shape[axis], "each block has a scale");
    return node.require_broadcasts_to(sizes, shape);
  }
  if (op.block_size == 0) invalid_input("a block_size of 0 is only for data of floats");
  unify_sizes(node, scales, shape, "each block has a scale");
  shape.back() = ceil_div(shape.back(), per_element);
  unify_sizes(node, zero_points, shape, "each block has a zero point");
}

void infer_gather(const GatherBlockQuantized& op, ShapeContext& node) {
  const Port data = node.input(0), indices = node.input(1);
  unify_types({data, node.input(3)},
              {ElementType::UInt8, ElementType::Int4, ElementType::UInt4, ElementType::Float8E4M3FN,
               ElementType::Float8E4M3FNUZ, ElementType::Float8E5M2, ElementType::Float8E5M2FNUZ,
               ElementType::Float4E2M1});
  unify_types({node.input(2), node.output(0)}, kFloats);
  indices.require_type(kIndices);
  std::optional<Dims> shape = shape_of_at_least(data, 1);
  if (!shape || data.type() == ElementType::Undefined) return;
  const int gather_axis = normalize_axis(op.gather_axis, std::ssize(*shape));
  const int per_element = data.type() == ElementType::UInt8 ? 8 / op.bits : 1;
  shape->back() = shape->back() * per_element;
  unify_block_parameters(op, node, *shape, per_element);
  if (const std::optional<Dims> chosen = indices.shape()) {
    shape->insert(shape->erase(shape->begin() + gather_axis), chosen->begin(), chosen->end());
    node.output(0).unify_shape(*shape);
  }
}

}  // namespace

std::shared_ptr<const Operation> make_operation(const MatMulNBits& product) {
  return std::make_shared<OperationWith<MatMulNBits>>(MatMulNBits::kName, OperatorTraits(), product,
                                                      infer_matmul);
}

Family quantized_extensions() {
  return {
      {MatMulNBits::kName, {1}, inputs(3, 6), outputs(1), parse_matmul, infer_matmul},
      {MatMulBnb4::kName, {1}, inputs(3), outputs(1), parse_bnb4, infer_bnb4},
      {MatMulFpQ4::kName, {1}, inputs(3), outputs(1), parse_fp_q4, infer_fp_q4},
      {GatherBlockQuantized::kName, {1}, inputs(3, 4), outputs(1), parse_gather, infer_gather},
  };
}

}  // namespace sardonyx::ops
