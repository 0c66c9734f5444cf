#include "ops/extensions/quantized.h"

#include <bit>

#include "ops/extensions/families.h"
#include "ops/nn_rules.h"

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
  return {parse_size(node, "K"), parse_size(node, "N"), static_cast<int>(bits),
          parse_block_size(node, std::nullopt)};
}

/// Files have these both flat and with a row for each column.
void require_count(ShapeContext& node, Port port, int64_t count, std::string_view why) {
  if (const std::optional<Dims> shape = port.shape()) node.unify(product(*shape), count, why);
}

void infer_matmul(const MatMulNBits& op, ShapeContext& node) {
  using Op = MatMulNBits;
  const Port x = node.input(0), y = node.output(0), zero_points = node.input(Op::kZeroPoints);
  unify_types({x, node.input(Op::kScales), node.input(Op::kBias), y}, kFloats);
  node.input(Op::kWeights).unify_type(ElementType::UInt8);
  zero_points.require_type(kFloats | TypeSet{ElementType::UInt8});
  node.input(Op::kBlockIndices).require_type(kIndices);
  require_count(node, node.input(Op::kWeights), op.columns * op.bytes_per_column(),
                "B holds N columns of whole blocks");
  require_count(node, node.input(Op::kScales), op.columns * op.blocks(), "each block has a scale");
  if (zero_points.type() != ElementType::Undefined) {
    const bool is_packed = zero_points.type() == ElementType::UInt8;
    require_count(node, zero_points,
                  op.columns * (is_packed ? op.zero_point_bytes_per_column() : op.blocks()),
                  "each block has a zero point");
  }
  if (const Port indices = node.input(Op::kBlockIndices))
    node.require_at_most(op.depth, indices.with_rank(1)[0], "g_idx has an entry for each of K");
  node.input(Op::kBias).unify_shape(Dims{op.columns});

  node.unify_ranks({x, y});
  std::optional<Dims> shape = shape_of_at_least(x, 1);
  if (!shape) return;
  node.unify(shape->back(), op.depth, "the last axis of A is K");
  shape->back() = op.columns;
  y.unify_shape(*shape);
}

GatherBlockQuantized parse_gather(NodeParser& node) {
  const auto bits = node.get<int64_t>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) invalid_model("bits must be 2, 4 or 8, but is {}", bits);
  return {node.get<int64_t>("gather_axis", 0), node.get<int64_t>("quantize_axis", 1), static_cast<int>(bits),
          parse_block_size(node, 128)};
}

void infer_gather(const GatherBlockQuantized& op, ShapeContext& node) {
  const Port data = node.input(0), indices = node.input(1), scales = node.input(2),
             zero_points = node.input(3);
  unify_types({data, zero_points}, {ElementType::UInt8, ElementType::Int4, ElementType::UInt4});
  unify_types({scales, node.output(0)}, kFloats);
  indices.require_type(kIndices);
  std::optional<Dims> shape = shape_of_at_least(data, 1);
  if (!shape || data.type() == ElementType::Undefined) return;
  const int gather_axis = normalize_axis(op.gather_axis, std::ssize(*shape));
  const int quantize_axis = normalize_axis(op.quantize_axis, std::ssize(*shape));
  const int per_element = data.type() == ElementType::UInt8 ? 8 / op.bits : 1;
  shape->back() = shape->back() * per_element;

  Dims blocks = *shape;
  blocks[quantize_axis] = ceil_div(blocks[quantize_axis], op.block_size);
  unify_sizes(node, scales, blocks, "each block has a scale");
  blocks.back() = ceil_div(blocks.back(), per_element);
  unify_sizes(node, zero_points, blocks, "each block has a zero point");
  if (const std::optional<Dims> chosen = indices.shape()) {
    shape->insert(shape->erase(shape->begin() + gather_axis), chosen->begin(), chosen->end());
    node.output(0).unify_shape(*shape);
  }
}

}  // namespace

Family quantized_extensions() {
  return {
      {MatMulNBits::kName, {1}, inputs(3, 6), outputs(1), parse_matmul, infer_matmul},
      {GatherBlockQuantized::kName, {1}, inputs(3, 4), outputs(1), parse_gather, infer_gather},
  };
}

}  // namespace sardonyx::ops
