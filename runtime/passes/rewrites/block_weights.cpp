#include "runtime/passes/rewrites/block_weights.h"

#include <algorithm>

#include "core/convert.h"
#include "core/threads/parallel.h"

namespace sardonyx::passes {
namespace {

ConstantPtr packed_codes(const BlockWeights& weights) {
  const ops::MatMulNBits& op = weights.op;
  const auto write = [op, source = weights.stored,
                      read_column = weights.read_column](std::span<std::byte> to) {
    const Tensor stored = source->transient();
    const int per_byte = 8 / op.bits;
    parallel_for(op.columns, grain_for(op.depth), [&](int64_t begin, int64_t end) {
      std::vector<std::uint8_t> codes(op.blocks() * op.block_size);
      for (int64_t column = begin; column < end; ++column) {
        read_column(stored, column, std::span(codes).first(op.depth));
        for (int64_t i = 0; i < op.bytes_per_column(); ++i) {
          int byte = 0;
          for (int part = 0; part < per_byte; ++part) byte |= codes[i * per_byte + part] << part * op.bits;
          to[column * op.bytes_per_column() + i] = static_cast<std::byte>(byte);
        }
      }
    });
  };
  return std::make_shared<const Constant>(ElementType::UInt8, Shape{op.columns, op.bytes_per_column()},
                                          write);
}

std::vector<double> for_each_block(const ops::MatMulNBits& op,
                                   const std::function<double(int64_t, int64_t)>& number) {
  std::vector<double> numbers(op.columns * op.blocks());
  for (int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] = number(i / op.blocks(), i % op.blocks());
  return numbers;
}

}  // namespace

Term multiply_by_blocks(Rewriter& graph, const Term& input, const BlockWeights& weights, ValueId bias) {
  const ops::MatMulNBits& op = weights.op;
  const auto add_numbers = [&](ElementType type, const std::vector<double>& numbers) {
    return graph.add_constant(make_constant(make_tensor<double>(type, {op.columns, op.blocks()}, numbers)))
        .value();
  };
  const std::vector zero_points =
      weights.zero_point ? for_each_block(op, weights.zero_point) : std::vector<double>();
  const bool is_symmetric = std::ranges::count(zero_points, 1 << (op.bits - 1)) == std::ssize(zero_points);
  const Term result = graph.add_value({});
  graph.add_node(
      {.op_type = std::string(ops::MatMulNBits::kName),
       .inputs = {input.value(), graph.add_constant(packed_codes(weights)).value(),
                  add_numbers(weights.type, for_each_block(op, weights.scale)),
                  is_symmetric ? kAbsent : add_numbers(ElementType::Float32, zero_points), kAbsent, bias},
       .outputs = {result.value()},
       // For merging.
       .attributes = {{"sizes", Ints{op.depth, op.bits, op.block_size}},
                      {"codebook", op.codebook != nullptr ? (*op.codebook)[1] : 0.F}},
       .op = ops::make_operation(op)});
  return result;
}

}  // namespace sardonyx::passes
