// Products of integers and of packed bits, and arithmetic in half precision.
#include <algorithm>

#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

using enum ElementType;

ElementType byte_type(Draft& draft) { return draft.dice.pick({Int8, UInt8}); }

Tensor bytes(Draft& draft, ElementType type, const Shape& shape) {
  return type == Int8 ? draft.random_tensor(type, shape, -128, 127)
                      : draft.random_tensor(type, shape, 0, 255);
}

ValueId zero_point(Draft& draft, ElementType type, const Shape& shape = {}) {
  return draft.parameter(type == Int8 ? draft.random_tensor(type, shape, -20, 20)
                                      : draft.random_tensor(type, shape, 100, 150));
}

// A MatMul or a Conv.
struct IntegerLayer {
  bool is_matmul;
  int64_t columns;
  Shape input;
  Shape weights;
  Attributes attributes;
};

IntegerLayer layer_of(Draft& draft, int64_t fewest) {
  Dice& dice = draft.dice;
  const int64_t depth = fewest + dice.between(0, 20), columns = fewest + dice.between(0, 20);
  if (dice.coin()) return {true, columns, {dice.between(1, 2), draft.random_size(), depth}, {depth, columns}};
  const Ints kernel(2, dice.between(1, fewest > 1 ? 2 : 3));
  if (dice.chance(0.4)) {
    const bool is_depthwise = dice.coin();
    const int64_t groups = dice.between(2, is_depthwise ? 20 : 5),
                  inputs = is_depthwise ? 1 : dice.between(1, 3);
    const int64_t outputs = groups * (is_depthwise ? 1 : dice.between(1, 3));
    const Shape image{dice.between(1, 2), groups * inputs, dice.between(3, 7), dice.between(3, 9)};
    Attributes attributes = window_for(draft, image, {3, 3});
    attributes["group"] = groups;
    return {false, outputs, image, {outputs, inputs, 3, 3}, attributes};
  }
  const Shape input{dice.between(1, 2), depth, dice.between(3, 7), dice.between(3, 5)};
  return {false, columns, input, {columns, depth, kernel[0], kernel[1]}, window_for(draft, input, kernel)};
}

ValueId integer_product(Draft& draft) {
  Dice& dice = draft.dice;
  const IntegerLayer layer = layer_of(draft, 1);
  const ElementType type = byte_type(draft), weight_type = dice.chance(0.8) ? type : byte_type(draft);
  const std::vector quantized =
      type == UInt8 && element_count(layer.input) > 0 && dice.coin()
          ? draft.node_with_outputs(3, "DynamicQuantizeLinear", {draft.data(layer.input)})
          : std::vector{draft.input(bytes(draft, type, layer.input)), draft.number(0.01),
                        dice.coin() ? zero_point(draft, type) : kAbsent};
  const Shape zero_points = layer.is_matmul && dice.coin() ? Shape{layer.columns} : Shape{};
  const std::vector operands{quantized[0], draft.parameter(bytes(draft, weight_type, layer.weights)),
                             quantized[2],
                             dice.coin() ? zero_point(draft, weight_type, zero_points) : kAbsent};
  if (!layer.is_matmul && !layer.attributes.contains("group") && dice.chance(0.2)) {
    // The same operands through two windows.
    return draft.node("Sub", {draft.node("ConvInteger", operands, {{"pads", Ints{1, 0, 0, 0}}}),
                              draft.node("ConvInteger", operands, {{"pads", Ints{0, 0, 1, 0}}})});
  }
  const ValueId sums =
      draft.node(layer.is_matmul ? "MatMulInteger" : "ConvInteger", operands, layer.attributes);
  if (dice.chance(0.2)) return sums;
  return draft.node("Mul",
                    {draft.cast(sums, Float32), draft.node("Mul", {quantized[1], draft.number(0.002)})});
}

ValueId linear_product(Draft& draft) {
  Dice& dice = draft.dice;
  const IntegerLayer layer = layer_of(draft, 1);
  const ElementType type = byte_type(draft);
  const Shape by_column = dice.coin() ? Shape{layer.columns} : Shape{};
  const ValueId result =
      draft.node(layer.is_matmul ? "QLinearMatMul" : "QLinearConv",
                 {draft.input(bytes(draft, type, layer.input)), draft.number(0.01), zero_point(draft, type),
                  draft.parameter(bytes(draft, type, layer.weights)), draft.weights(by_column, 0.005, 0.01),
                  zero_point(draft, type, layer.is_matmul ? by_column : Shape{}), draft.number(0.05),
                  zero_point(draft, type),
                  !layer.is_matmul && dice.coin()
                      ? draft.parameter(draft.random_tensor(Int32, {layer.columns}, -9999, 9999))
                      : kAbsent},
                 layer.attributes);
  return draft.node("DequantizeLinear", {result, draft.number(0.01), zero_point(draft, type)});
}

ValueId unrounded_product(Draft& draft) {
  Dice& dice = draft.dice;
  IntegerLayer layer = layer_of(draft, 12);
  const bool is_gemm = layer.is_matmul && dice.coin(), is_transposed = is_gemm && dice.coin();
  if (is_gemm) layer.input.erase(layer.input.begin());
  if (is_transposed) std::ranges::reverse(layer.weights);
  const ElementType type = byte_type(draft), weight_type = byte_type(draft);
  const ValueId x =
      dice.coin()
          ? fake_quantize(draft, draft.data(layer.input))
          : draft.node("DequantizeLinear", {draft.input(bytes(draft, type, layer.input)), draft.number(0.01),
                                            dice.coin() ? zero_point(draft, type) : kAbsent});
  const int64_t axis = (layer.is_matmul && !is_transposed) != draft.slips() ? 1 : 0;
  const Shape scales = dice.coin() ? Shape{layer.weights[axis]} : Shape{};
  const ValueId weights = draft.node(
      "DequantizeLinear",
      {layer.is_matmul && dice.chance(0.3) ? draft.fixed_input(bytes(draft, weight_type, layer.weights))
                                           : draft.constant(bytes(draft, weight_type, layer.weights)),
       draft.weights(scales, 0.001, 0.002), zero_point(draft, weight_type, scales)},
      {{"axis", axis}});
  if (is_gemm) {
    return draft.node("Gemm", {x, weights, dice.coin() ? draft.weights({layer.columns}) : kAbsent},
                      {{"transB", is_transposed ? 1 : 0}, {"alpha", draft.slips() ? 0.5F : 1.F}});
  }
  return layer.is_matmul
             ? draft.node("MatMul", {x, weights})
             : draft.node("Conv", {x, weights, dice.coin() ? draft.weights({layer.columns}) : kAbsent},
                          layer.attributes);
}

ValueId dequantized_product(Draft& draft) {
  const ValueId product = unrounded_product(draft);
  if (draft.dice.chance(0.3)) return product;
  const int64_t activation = draft.dice.between(0, 2);
  return fake_quantize(draft, activation == 0 ? product
                              : activation == 1
                                  ? draft.node("Relu", {product})
                                  : draft.node("Clip", {product, draft.number(-0.3), draft.number(0.6)}));
}

// Operators between dequantised bytes and a QuantizeLinear, as a static quantiser leaves them.
ValueId between_bytes(Draft& draft) {
  Dice& dice = draft.dice;
  const ElementType type = byte_type(draft);
  const Shape shape{dice.between(1, 2), dice.between(1, 20), dice.between(3, 7), dice.between(3, 5)};
  const ValueId scale = draft.number(dice.uniform(0.005, 0.02)), zero = zero_point(draft, type);
  const auto dequantized = [&](ValueId quantized) {
    return draft.node("DequantizeLinear", {quantized, scale, zero});
  };
  const auto other = [&](const Shape& sizes) {
    return dequantized(draft.fixed_input(bytes(draft, type, sizes)));
  };
  ValueId x = other(shape);
  for (int64_t count = dice.between(1, 3); count > 0; --count) {
    const Shape now = draft.shape(x);
    Attributes window{{"kernel_shape", Ints{std::min<int64_t>(now[2], 2), 1}}};
    switch (dice.between(0, 9)) {
      case 0:
        x = draft.node(dice.pick({"Add", "Mul", "Sub"}), {x, other(dice.coin() ? now : Shape{now[1], 1, 1})});
        break;
      case 1: x = draft.node(dice.pick({"Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid"}), {x}); break;
      case 2: x = draft.node("Mul", {x, fake_quantize(draft, draft.node("Sigmoid", {x}))}); break;
      case 3: x = draft.node("MaxPool", {x}, window); break;
      case 4: x = draft.node("AveragePool", {x}, window); break;
      case 5: x = draft.node("GlobalAveragePool", {x}); break;
      case 6: x = draft.node("Concat", {x, other(now)}, {{"axis", dice.between(0, 3)}}); break;
      case 7: {
        const auto branch = [&] {
          const ValueId y = draft.node(dice.pick({"Sigmoid", "Tanh", "Softmax"}), {x});
          return dice.chance(0.8) ? fake_quantize(draft, y) : y;
        };
        x = draft.node(dice.pick({"Add", "Mul"}), {branch(), branch()});
        break;
      }
      case 8: {
        const std::vector halves =
            draft.node_with_outputs(2, "Split",
                                    {draft.node("Concat", {x, other(now)}, {{"axis", 1}}),
                                     draft.constant(Tensor({2}, Ints(2, now[1])))},
                                    {{"axis", 1}});
        x = draft.node("Sub", {dequantized(draft.node("QuantizeLinear", {halves[0], scale, zero})),
                               dice.coin() ? halves[1] : fake_quantize(draft, halves[1])});
        break;
      }
      default:
        x = draft.node("Transpose", {x}, {{"perm", dice.coin() ? Ints{0, 1, 3, 2} : Ints{0, 2, 3, 1}}});
    }
    x = dice.coin() ? dequantized(draft.node("QuantizeLinear", {x, scale, zero})) : fake_quantize(draft, x);
  }
  return x;
}

// Only the weights are quantised: in blocks, or for each output channel.
ValueId dequantized_weights(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t depth = dice.between(20, 70), columns = dice.between(15, 40);
  if (dice.chance(0.3)) {
    const ValueId kernels = draft.node(
        "DequantizeLinear",
        {draft.constant(bytes(draft, Int8, {columns, depth, 2, 2})), draft.weights({columns}, 1e-4, 1e-3)},
        {{"axis", 0}});
    return draft.node("Conv", {draft.data({1, depth, dice.between(2, 4), 2}), kernels});
  }
  const int64_t block_size = draft.slips() ? 24 : dice.pick({16, 32}), axis = draft.slips() ? 1 : 0;
  Shape scales{depth, columns};
  scales[axis] = ceil_div(scales[axis], block_size);
  const ElementType type = dice.pick({Int4, UInt4, Int8});
  const auto codes = [&](const Shape& shape) {
    return draft.constant(draft.random_tensor(type, shape, type == UInt4 ? 0 : -8, 7));
  };
  const ValueId weights = draft.node(
      "DequantizeLinear",
      {codes({depth, columns}), draft.weights(scales, 0.01, 0.02), dice.coin() ? codes(scales) : kAbsent},
      {{"axis", axis}, {"block_size", block_size}});
  return draft.node("MatMul", {draft.data({draft.random_size(), depth}), weights});
}

ValueId codebook_product(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t depth = 16 * dice.between(1, 5) + (draft.slips() ? 2 : 0), columns = dice.between(1, 40),
                block_size = dice.pick({16, 64});
  return draft.node(
      "com.microsoft.MatMulBnb4",
      {draft.data({draft.random_size(), depth}), draft.parameter(bytes(draft, UInt8, {depth * columns / 2})),
       draft.weights({ceil_div(depth * columns, block_size)}, 0.1, 0.2)},
      {{"K", depth}, {"N", columns}, {"block_size", block_size}, {"quant_type", dice.flag()}});
}

ValueId few_bits_product(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(2, 3);
  const int64_t depth = draft.shape(x).back(), columns = dice.between(1, 40),
                bits = dice.pick({2, 3, 4, 4, 6, 8});
  const int64_t block_size = dice.pick({16, 32}), blocks = ceil_div(depth, block_size);
  const double scale = 1.0 / (1 << bits);
  return draft.node(
      "com.microsoft.MatMulNBits",
      {x, draft.parameter(bytes(draft, UInt8, {columns, blocks, block_size * bits / 8})),
       draft.weights({columns, blocks}, scale / 2, scale),
       dice.coin() ? draft.parameter(bytes(draft, UInt8, {columns, ceil_div(blocks * bits, 8)})) : kAbsent,
       kAbsent, dice.coin() ? draft.weights({columns}) : kAbsent},
      {{"K", depth}, {"N", columns}, {"bits", bits}, {"block_size", block_size}});
}

ValueId half_precision(Draft& draft) {
  Dice& dice = draft.dice;
  ValueId x = draft.cast(draft.filled(2, 4), Float16);
  const auto halves = [&](const Shape& shape) {
    return draft.parameter(draft.random_tensor(Float16, shape, -1, 1));
  };
  for (int64_t count = dice.between(1, 4); count > 0; --count) {
    const int64_t columns = draft.shape(x).back();
    switch (dice.between(0, 2)) {
      case 0:
        x = draft.node("MatMul", {x, halves({columns, dice.chance(0.3) ? 1100 / std::max<int64_t>(columns, 11)
                                                                       : dice.between(1, 20)})});
        break;
      case 1:
        x = draft.node(dice.pick({"Add", "Mul", "Sub"}), {x, dice.coin() ? x : halves({columns})});
        break;
      default: x = draft.node(dice.pick({"Relu", "Tanh", "Sigmoid", "Identity", "Floor", "Neg"}), {x});
    }
  }
  return draft.cast(x, Float32);
}

}  // namespace

ValueId fake_quantize(Draft& draft, ValueId x) {
  const ElementType type = byte_type(draft);
  const ValueId scale = draft.number(draft.dice.uniform(0.005, 0.05)), zero = zero_point(draft, type);
  return draft.node("DequantizeLinear", {draft.node("QuantizeLinear", {x, scale, zero}),
                                         draft.slips() ? draft.number(0.02) : scale,
                                         draft.slips() ? zero_point(draft, type) : zero});
}

std::vector<Motif> quantized_motifs() {
  return {{integer_product, 1.5},         {linear_product, 1},
          {dequantized_product, 2.5, 13}, {between_bytes, 2, 13},
          {dequantized_weights, 1.5, 21}, {codebook_product, 0.5},
          {few_bits_product, 1},          {half_precision, 1.5}};
}

}  // namespace sardonyx::random_graphs
