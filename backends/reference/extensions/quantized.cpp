#include "backends/reference/extensions/quantized.h"

#include "backends/reference/extensions/families.h"
#include "backends/reference/matrix_product.h"
#include "core/error.h"
#include "core/parallel.h"
#include "ops/indexing.h"

namespace sardonyx::reference {
namespace {

using ops::MatMulNBits;

int packed_level(const std::byte* row, int64_t index, int bits) {
  const std::byte* first = row + index * bits / 8;
  const auto shift = static_cast<int>(index * bits % 8);
  const int next = shift + bits > 8 ? std::to_integer<int>(first[1]) : 0;
  return (std::to_integer<int>(first[0]) | next << 8) >> shift & ((1 << bits) - 1);
}

double element_at(const Tensor& tensor, int64_t offset) {
  double element = 0;
  widen<double>(tensor, offset, {&element, 1});
  return element;
}

/// The block that each position along the depth belongs to.
Ints blocks_of_depth(const MatMulNBits& op, const KernelCall& call) {
  if (!call.has_input(MatMulNBits::kBlockIndices)) {
    Ints blocks(op.depth);
    for (int64_t k = 0; k < op.depth; ++k) blocks[k] = k / op.block_size;
    return blocks;
  }
  Ints blocks = widen<int64_t>(call.input(MatMulNBits::kBlockIndices));
  for (const int64_t block : blocks) {
    if (block < 0 || block >= op.blocks())
      invalid_input("g_idx has {}, but there are {} blocks", block, op.blocks());
  }
  return blocks;
}

void matmul_n_bits(const MatMulNBits& op, const KernelCall& call) {
  const Ints blocks = blocks_of_depth(op, call);
  const std::byte* weights = call.input(MatMulNBits::kWeights).bytes().data();
  const auto read_column = [&](const MatrixPosition& at, std::span<double> to) {
    double scale = 0, zero_point = 0;
    for (int64_t i = 0, block = -1; i < std::ssize(to); ++i) {
      if (std::exchange(block, blocks[at.column + i]) != blocks[at.column + i]) {
        scale = element_at(call.input(MatMulNBits::kScales), at.row * op.blocks() + block);
        zero_point = zero_point_of(op, call.optional_input(MatMulNBits::kZeroPoints), at.row, block);
      }
      to[i] = (packed_level(weights + at.row * op.bytes_per_column(), at.column + i, op.bits) - zero_point) *
              scale;
    }
  };
  const Tensor* bias = call.optional_input(MatMulNBits::kBias);
  const int64_t rows = call.input(0).size() / op.depth;
  const auto write = [&](const MatrixPosition& at, std::span<double> sums) {
    for (int64_t i = 0; bias != nullptr && i < std::ssize(sums); ++i)
      sums[i] += element_at(*bias, at.column + i);
    narrow<double>(sums, call.output(0), at.offset(rows, op.columns));
  };
  multiply<double>({.rows = rows, .depth = op.depth, .columns = op.columns},
                   {row_reader<double>(call.input(0), rows, op.depth)},
                   {.read = read_column, .transposed = true}, write);
}

/// The data or the zero points of a GatherBlockQuantized, as rows along the last axis.
double level_at(const Tensor& tensor, int bits, int64_t row, int64_t column) {
  const int64_t start = row * tensor.shape().back();
  return tensor.type() == ElementType::UInt8 ? packed_level(tensor.bytes().data() + start, column, bits)
                                             : element_at(tensor, start + column);
}

void gather_block_quantized(const ops::GatherBlockQuantized& op, const KernelCall& call) {
  const Tensor &data = call.input(0), &scales = call.input(2);
  const Tensor* zero_points = call.optional_input(3);
  const bool is_packed = data.type() == ElementType::UInt8;
  Shape shape = data.shape();
  if (is_packed) shape.back() *= 8 / op.bits;
  const AxisSplit gathered = split_at_axis(shape, normalize_axis(op.gather_axis, data.rank()));
  const AxisSplit blocked = split_at_axis(shape, normalize_axis(op.quantize_axis, data.rank()));
  const int64_t blocks = ceil_div(blocked.length, op.block_size), scales_in_row = scales.shape().back();
  const auto dequantize = [&](int64_t offset) {
    const int64_t line = offset / blocked.inner;
    const int64_t block =
        (line / blocked.length * blocks + line % blocked.length / op.block_size) * blocked.inner +
        offset % blocked.inner;
    const double middle = is_packed ? 1 << (op.bits - 1) : 0;
    const double zero_point =
        zero_points != nullptr ? level_at(*zero_points, op.bits, block / scales_in_row, block % scales_in_row)
                               : middle;
    return (level_at(data, op.bits, offset / shape.back(), offset % shape.back()) - zero_point) *
           element_at(scales, block);
  };

  const Ints indices = widen<int64_t>(call.input(1));
  const int64_t count = std::ssize(indices);
  parallel_for(gathered.outer * count, grain_for(16 * gathered.inner), [&](int64_t begin, int64_t end) {
    std::vector<double> slice(gathered.inner);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t source =
          i / count * gathered.length + ops::normalize_index(indices[i % count], gathered.length);
      for (int64_t j = 0; j < gathered.inner; ++j) slice[j] = dequantize(source * gathered.inner + j);
      narrow<double>(slice, call.output(0), i * gathered.inner);
    }
  });
}

}  // namespace

double zero_point_of(const MatMulNBits& op, const Tensor* zero_points, int64_t column, int64_t block) {
  if (zero_points == nullptr) return 1 << (op.bits - 1);
  if (zero_points->type() != ElementType::UInt8)
    return element_at(*zero_points, column * op.blocks() + block);
  return packed_level(zero_points->bytes().data() + column * op.zero_point_bytes_per_column(), block,
                      op.bits);
}

Family quantized_extension_kernels() {
  return {
      {MatMulNBits::kName, kernel<matmul_n_bits>},
      {ops::GatherBlockQuantized::kName, kernel<gather_block_quantized>},
  };
}

}  // namespace sardonyx::reference
