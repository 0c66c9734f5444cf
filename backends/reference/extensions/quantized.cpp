#include "backends/reference/extensions/quantized.h"

#include <algorithm>
#include <cstring>

#include "backends/reference/extensions/families.h"
#include "backends/reference/math/matrix_product.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using ops::MatMulNBits;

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

/// The first input times `weights`, plus `bias` unless that is null.
void multiply_by(Factor<double> weights, int64_t depth, const Tensor* bias, const KernelCall& call) {
  Tensor& y = call.output(0);
  const int64_t columns = y.shape().back(), rows = y.size() / columns;
  const auto write = [&](const MatrixPosition& at, std::span<double> sums) {
    call.context().check_cancelled();
    for (int64_t i = 0; bias != nullptr && i < std::ssize(sums); ++i)
      sums[i] += element_at(*bias, at.column + i);
    narrow<double>(sums, y, at.offset(rows, columns));
  };
  multiply<double>({.rows = rows, .depth = depth, .columns = columns},
                   {row_reader<double>(call.input(0), rows, depth)}, weights, write);
}

void matmul_n_bits(const MatMulNBits& op, const KernelCall& call) {
  const Tensor* bias = call.optional_input(MatMulNBits::kBias);
  if (call.input(MatMulNBits::kWeights).size() == 0)
    return multiply_by({[](const MatrixPosition&, std::span<double>) {}}, 0, bias, call);
  const Ints blocks = blocks_of_depth(op, call);
  const std::byte* weights = call.input(MatMulNBits::kWeights).bytes().data();
  const auto read_column = [&](const MatrixPosition& at, std::span<double> to) {
    double scale = 0, zero_point = 0;
    for (int64_t i = 0, block = -1; i < std::ssize(to); ++i) {
      if (std::exchange(block, blocks[at.column + i]) != blocks[at.column + i]) {
        scale = element_at(call.input(MatMulNBits::kScales), at.row * op.blocks() + block);
        zero_point = zero_point_of(op, call.optional_input(MatMulNBits::kZeroPoints), at.row, block);
      }
      const int code = ops::packed_value(weights + at.row * op.bytes_per_column(), at.column + i, op.bits);
      to[i] = (op.codebook != nullptr ? (*op.codebook)[code] : code - zero_point) * scale;
    }
  };
  multiply_by({.read = read_column, .transposed = true}, op.depth, bias, call);
}

void matmul_bnb4(const ops::MatMulBnb4& op, const KernelCall& call) {
  const ops::Codebook& codebook = op.is_normal_float ? ops::kNf4 : ops::kFp4;
  const std::byte* codes = call.input(1).bytes().data();
  const auto read_row = [&](const MatrixPosition& at, std::span<double> to) {
    const int64_t first = at.row * (op.transposed ? op.depth : op.columns) + at.column;
    double absmax = 0;
    for (int64_t i = first; i < first + std::ssize(to); ++i) {
      if (i == first || i % op.block_size == 0) absmax = element_at(call.input(2), i / op.block_size);
      to[i - first] = codebook[ops::packed_value(codes, i ^ 1, 4)] * absmax;
    }
  };
  multiply_by({.read = read_row, .transposed = op.transposed}, op.depth, nullptr, call);
}

void matmul_fp_q4(const ops::MatMulFpQ4& op, const KernelCall& call) {
  const int64_t depth = call.input(0).shape().back(), blocks = ceil_div(depth, op.block_size);
  const std::byte* weights = call.input(1).bytes().data();
  const auto read_column = [&](const MatrixPosition& at, std::span<double> to) {
    for (int64_t k = at.column; k < at.column + std::ssize(to); ++k) {
      const std::byte* block = weights + (at.row * blocks + k / op.block_size) * op.bytes_per_block();
      float scale = 0;
      std::memcpy(&scale, block, sizeof(scale));
      const int zero_point = op.has_zero_point ? std::to_integer<int>(block[sizeof(scale)]) : 8;
      const std::byte* byte = block + op.header_bytes() + k % op.block_size / 32 * 16 + k % 16;
      to[k - at.column] = (ops::packed_value(byte, k / 16 % 2, 4) - zero_point) * double{scale};
    }
  };
  multiply_by({.read = read_column, .transposed = true}, depth, nullptr, call);
}

/// The data or the zero points of a GatherBlockQuantized, as rows along the last axis.
double quantized_at(const Tensor& tensor, int bits, int64_t row, int64_t column) {
  const int64_t start = row * tensor.shape().back();
  return tensor.type() == ElementType::UInt8 ? ops::packed_value(tensor.bytes().data() + start, column, bits)
                                             : element_at(tensor, start + column);
}

void gather_block_quantized(const ops::GatherBlockQuantized& op, const KernelCall& call) {
  const Tensor &data = call.input(0), &scales = call.input(2);
  const Tensor* zero_points = call.optional_input(3);
  const bool is_packed = data.type() == ElementType::UInt8;
  Shape shape = data.shape();
  if (is_packed) shape.back() *= 8 / op.bits;
  const AxisSplit gathered = split_at_axis(shape, normalize_axis(op.gather_axis, data.rank()));
  const int quantize_axis = normalize_axis(op.quantize_axis, data.rank());
  const auto block_of = [&](int64_t offset) {
    int64_t block = 0, stride = 1;
    for (int axis = data.rank() - 1; axis >= 0; offset /= shape[axis--]) {
      const int64_t blocks = scales.shape()[axis];
      if (blocks > 1) block += offset % shape[axis] / (axis == quantize_axis ? op.block_size : 1) * stride;
      stride *= blocks;
    }
    return block;
  };
  const int64_t width = shape.back(), scales_in_row = scales.shape().back();
  const int64_t run = scales_in_row == 1 ? width : quantize_axis == data.rank() - 1 ? op.block_size : 1;
  // As much of `to` as shares the first one's scale. Returns how much that is.
  const auto dequantize = [&](int64_t offset, std::span<double> to) {
    const int64_t block = block_of(offset), column = offset % width;
    const std::span<double> values = to.first(std::min({std::ssize(to), run - column % run, width - column}));
    const double middle = is_packed ? 1 << (op.bits - 1) : 0, scale = element_at(scales, block);
    const double zero_point =
        zero_points != nullptr
            ? quantized_at(*zero_points, op.bits, block / scales_in_row, block % scales_in_row)
            : middle;
    if (is_packed) {
      const std::byte* codes = data.bytes().data();
      for (uint64_t bit = offset * op.bits, bits = op.bits; double& value : values) {
        value = std::to_integer<int>(codes[bit / 8]) >> bit % 8 & ((1 << bits) - 1);
        bit += bits;
      }
    } else {
      widen(data, offset, values);
    }
    for (double& value : values) value = (value - zero_point) * scale;
    return std::ssize(values);
  };

  call.context().require_memory(byte_size(ElementType::Float64, Shape{gathered.inner}));
  const Ints indices = widen<int64_t>(call.input(1));
  const int64_t count = std::ssize(indices);
  parallel_for(gathered.outer * count, grain_for(16 * gathered.inner), [&](int64_t begin, int64_t end) {
    std::vector<double> slice(gathered.inner);
    for (int64_t i = begin; i < end; ++i) {
      call.context().check_cancelled();
      const int64_t given = indices[i % count], index = given < 0 ? given + gathered.length : given;
      if (index < 0 || index >= gathered.length) {
        std::ranges::fill(slice, 0);
      } else {
        const int64_t first = (i / count * gathered.length + index) * gathered.inner;
        for (int64_t j = 0; j < gathered.inner;) j += dequantize(first + j, std::span(slice).subspan(j));
      }
      narrow<double>(slice, call.output(0), i * gathered.inner);
    }
  });
}

}  // namespace

double zero_point_of(const MatMulNBits& op, const Tensor* zero_points, int64_t column, int64_t block) {
  if (zero_points == nullptr) return 1 << (op.bits - 1);
  if (zero_points->type() != ElementType::UInt8)
    return element_at(*zero_points, column * op.blocks() + block);
  return ops::packed_value(zero_points->bytes().data() + column * op.zero_point_bytes_per_column(), block,
                           op.bits);
}

Family quantized_extension_kernels() {
  return {
      {MatMulNBits::kName, kernel<matmul_n_bits>},
      {ops::MatMulBnb4::kName, kernel<matmul_bnb4>},
      {ops::MatMulFpQ4::kName, kernel<matmul_fp_q4>},
      {ops::GatherBlockQuantized::kName, kernel<gather_block_quantized>},
  };
}

}  // namespace sardonyx::reference
