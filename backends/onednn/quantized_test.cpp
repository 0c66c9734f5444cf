// The kernels for integers, packed weights and half precision.
#include <cmath>
#include <random>

#include "backends/onednn/test_support.h"
#include "core/convert.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

class OneDnnQuantized : public testing::Test {
 protected:
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(engine_); }
  bool coin() { return between(0, 1) == 1; }
  ElementType byte_type() { return coin() ? Int8 : UInt8; }

  /// Half are at the ends of the range, where other kernels saturate.
  Tensor levels(ElementType type, const Shape& shape) {
    Ints values(element_count(shape));
    for (int64_t& value : values)
      value = (coin() ? between(0, 255) : 255 * between(0, 1)) - (type == Int8 ? 128 : 0);
    return make_tensor<int64_t>(type, shape, values);
  }

  /// Of an input, weights and a result.
  struct Layer {
    bool is_matmul;
    int64_t columns;
    Shape input, weights;
    Attributes attributes;
  };

  Layer random_layer(int64_t fewest_channels, int64_t fewest_columns) {
    const int64_t channels = fewest_channels + between(0, 40), columns = fewest_columns + between(0, 70);
    if (coin()) return {true, columns, {between(1, 3), between(1, 40), channels}, {channels, columns}, {}};
    const int64_t kernel = between(1, 3), pad = between(0, kernel - 1);
    return {false,
            columns,
            {between(1, 2), channels, between(5, 12), between(5, 12)},
            {columns, channels, kernel, kernel},
            {{"strides", Ints{between(1, 2), 1}},
             {"dilations", Ints{1, between(1, 2)}},
             {"pads", Ints{pad, 0, 0, pad}}}};
  }

  std::mt19937 engine_{1};
};

TEST_F(OneDnnQuantized, IntegerProductsAreExact) {
  for (int round = 0; round < 60; ++round) {
    const Layer layer = random_layer(round == 0 ? 1500 : 1, 1);
    const ElementType input_type = byte_type(), weight_type = byte_type();
    const char* op = layer.is_matmul ? "MatMulInteger" : "ConvInteger";
    DifferentialTest test;
    ValueId y = test.node(
        op,
        {test.feed(levels(input_type, layer.input)), test.constant(levels(weight_type, layer.weights)),
         coin() ? test.feed(levels(input_type, {})) : kAbsent,
         coin() ? test.constant(levels(weight_type, coin() ? Shape{} : Shape{layer.columns})) : kAbsent},
        layer.attributes);
    if (coin()) y = test.node("Mul", {test.node("Cast", {y}, {{"to", int64_t{1}}}), test.feed(Shape{})});
    ASSERT_TRUE(test.agrees(y, 0)) << round;
    EXPECT_EQ(test.kernel_of(op), "level_product");
  }
}

TEST_F(OneDnnQuantized, AFusedOperandIsNotTakenForAZeroPoint) {
  DifferentialTest test;
  const ValueId sums =
      test.node("MatMulInteger", {test.feed(levels(UInt8, {2, 5})), test.constant(levels(UInt8, {5, 3}))});
  ASSERT_TRUE(test.agrees(
      test.node("Mul", {test.node("Cast", {sums}, {{"to", int64_t{1}}}), test.feed(f32({}, {4}))}), 0));
  EXPECT_EQ(test.kernel_of("Mul"), "level_product");
}

TEST_F(OneDnnQuantized, LinearProductsGiveTheSameBytes) {
  for (int round = 0; round < 40; ++round) {
    const Layer layer = random_layer(1, 1);
    const ElementType input_type = byte_type(), weight_type = byte_type();
    const Shape by_column = coin() ? Shape{} : Shape{layer.columns};
    const char* op = layer.is_matmul ? "QLinearMatMul" : "QLinearConv";
    DifferentialTest test;
    std::vector<ValueId> inputs{
        test.feed(levels(input_type, layer.input)),
        test.number(0.5),
        test.constant(levels(input_type, {})),
        test.constant(levels(weight_type, layer.weights)),
        round % 4 < 2 ? test.weights(by_column, 0.5, 1) : test.feed(by_column, 0.5, 1),
        test.constant(levels(weight_type, by_column)),
        test.number(round % 2 == 0 ? 1000 : 2),
        test.constant(levels(input_type, {}))};
    if (!layer.is_matmul)
      inputs.push_back(test.constant(make_tensor<int64_t>(Int32, {layer.columns}, Ints(layer.columns, 777))));
    ASSERT_TRUE(test.agrees(test.node(op, inputs, layer.attributes), 0)) << round;
    EXPECT_EQ(test.kernel_of(op), "level_product");
  }
}

TEST_F(OneDnnQuantized, DequantizedOperandsAreMultipliedAsIntegers) {
  for (int round = 0; round < 24; ++round) {
    const Layer layer = random_layer(65, 65);
    const ElementType input_type = byte_type(), weight_type = byte_type();
    const Shape by_column = coin() ? Shape{} : Shape{layer.columns};
    DifferentialTest test;
    const ValueId x =
        test.node("DequantizeLinear", {test.feed(levels(input_type, layer.input)), test.number(0.0137),
                                       test.constant(levels(input_type, {}))});
    // Scales along the depth cannot be taken out of the sum.
    const bool is_along_depth = round % 4 == 0;
    const int64_t axis = layer.is_matmul != is_along_depth ? 1 : 0;
    const Shape scales = is_along_depth ? Shape{layer.weights[axis]} : by_column;
    const ValueId weights = test.node("DequantizeLinear",
                                      {test.constant(levels(weight_type, layer.weights)),
                                       test.weights(scales), test.constant(levels(weight_type, scales))},
                                      {{"axis", axis}});
    const ValueId y = layer.is_matmul
                          ? test.node("MatMul", {x, weights})
                          : test.node("Conv", {x, weights, test.weights({layer.columns})}, layer.attributes);
    ASSERT_TRUE(test.agrees(test.node("Relu", {y}), 5e-5)) << round;
    EXPECT_EQ(test.kernel_of("Relu") == "level_product", !is_along_depth) << round;
  }
}

TEST_F(OneDnnQuantized, QuantizingRoundsTiesToEvenBeforeTheZeroPoint) {
  std::vector<double> values{INFINITY, -INFINITY, NAN, 1e30};
  for (int step = -700; step < 700; ++step) values.push_back(step * 0.125);
  for (int round = 0; round < 24; ++round) {
    DifferentialTest test;
    const ElementType type = byte_type();
    const ValueId scale = test.number(round < 12 ? 0.25 : 0.3), zero_point = test.constant(levels(type, {}));
    ValueId y =
        test.node("QuantizeLinear", {test.feed(f32({std::ssize(values)}, values)), scale, zero_point});
    if (round % 3 > 0)
      y = test.node("DequantizeLinear", {y, round % 3 == 1 ? scale : test.number(3), zero_point});
    ASSERT_TRUE(test.agrees(y, 0)) << round;
    EXPECT_EQ(test.kernel_of("QuantizeLinear"), round % 3 == 1 ? "elementwise" : "quantize");
  }
}

TEST_F(OneDnnQuantized, DynamicQuantization) {
  for (const auto& [low, high] : {std::pair{-1.F, 3.F}, {1.F, 2.F}, {-2.F, -1.F}, {0.F, 0.F}}) {
    DifferentialTest test;
    const auto results =
        test.node_with_outputs(3, "DynamicQuantizeLinear", {test.feed({7, between(1, 9000)}, low, high)});
    test.output(results[1]);
    test.output(results[2]);
    ASSERT_TRUE(test.agrees(results[0], 0));
    EXPECT_EQ(test.kernel_of("DynamicQuantizeLinear"), "dynamic_quantize");
  }
}

TEST_F(OneDnnQuantized, FewBits) {
  for (int round = 0; round < 60; ++round) {
    const int64_t bits = 2 << between(0, 2), block_size = 16 << between(0, 3),
                  depth = between(1, round % 4 == 0 ? 1200 : 100);
    const int64_t columns = between(1, 150),
                  rows = coin() ? between(1, 2) : between(3, round % 5 == 0 ? 300 : 20),
                  blocks = ceil_div(depth, block_size);
    DifferentialTest test;
    const ValueId zero_points = coin() ? kAbsent
                                : coin()
                                    ? test.weights({columns, blocks})
                                    : test.constant(levels(UInt8, {columns, ceil_div(blocks * bits, 8)}));
    const ValueId y = test.node(
        "com.microsoft.MatMulNBits",
        {test.feed({rows, depth}), test.constant(levels(UInt8, {columns, blocks, block_size * bits / 8})),
         test.weights({columns, blocks}), zero_points, kAbsent, coin() ? test.weights({columns}) : kAbsent},
        {{"K", depth}, {"N", columns}, {"bits", bits}, {"block_size", block_size}});
    ASSERT_TRUE(test.agrees(test.node("Relu", {test.node("Add", {y, test.feed({rows, columns})})}))) << round;
    EXPECT_EQ(test.kernel_of("Relu"), "few_bits_product");
  }
}

TEST_F(OneDnnQuantized, FewBitsKeepInfinitiesInASingleRow) {
  Tensor row = random({1, 32}, 1);
  row.mutable_data<float>()[3] = INFINITY;
  DifferentialTest test;
  EXPECT_TRUE(
      test.agrees(test.node("com.microsoft.MatMulNBits",
                            {test.feed(row), test.constant(levels(UInt8, {20, 2, 8})), test.weights({20, 2})},
                            {{"K", int64_t{32}}, {"N", int64_t{20}}, {"block_size", int64_t{16}}})));
}

TEST_F(OneDnnQuantized, HalvesAreComputedInFloat32ButRoundedForOtherReaders) {
  for (const ElementType type : {Float16, BFloat16}) {
    const auto halves = [&](const Shape& shape) {
      return make_tensor<double>(type, shape, widen<double>(random(shape, between(1, 99))));
    };
    DifferentialTest test;
    test.allow_refusal("Cast");
    test.allow_refusal("Floor");
    const ValueId product =
        test.node("MatMul", {test.feed(halves({5, 30})), test.constant(halves({30, 20}))});
    test.output(test.node("Tanh", {test.node("Transpose", {product})}));
    // Only a sum that is rounded is whole.
    const ValueId nearly_one =
        test.node("Add", {test.feed(make_tensor<double>(type, {1}, std::vector{1.})),
                          test.feed(make_tensor<double>(type, {1}, std::vector{-1e-4}))});
    ASSERT_TRUE(test.agrees(test.node("Floor", {nearly_one}), 1e-2));
    EXPECT_EQ(test.kernel_of("MatMul"), "packed_product");
  }
}

}  // namespace
}  // namespace sardonyx::test
