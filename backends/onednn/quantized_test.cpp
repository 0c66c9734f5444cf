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
    Trial trial;
    ValueId y = trial.node(
        op,
        {trial.feed(levels(input_type, layer.input)), trial.constant(levels(weight_type, layer.weights)),
         coin() ? trial.feed(levels(input_type, {})) : kAbsent,
         coin() ? trial.constant(levels(weight_type, coin() ? Shape{} : Shape{layer.columns})) : kAbsent},
        layer.attributes);
    if (coin()) y = trial.node("Mul", {trial.node("Cast", {y}, {{"to", int64_t{1}}}), trial.feed(Shape{})});
    ASSERT_TRUE(trial.agrees(y, 0)) << round;
    EXPECT_EQ(trial.kernel_of(op), "level_product");
  }
}

TEST_F(OneDnnQuantized, AFusedOperandIsNotTakenForAZeroPoint) {
  Trial trial;
  const ValueId sums =
      trial.node("MatMulInteger", {trial.feed(levels(UInt8, {2, 5})), trial.constant(levels(UInt8, {5, 3}))});
  ASSERT_TRUE(trial.agrees(
      trial.node("Mul", {trial.node("Cast", {sums}, {{"to", int64_t{1}}}), trial.feed(f32({}, {4}))}), 0));
  EXPECT_EQ(trial.kernel_of("Mul"), "level_product");
}

TEST_F(OneDnnQuantized, LinearProductsGiveTheSameLevels) {
  for (int round = 0; round < 40; ++round) {
    const Layer layer = random_layer(1, 1);
    const ElementType input_type = byte_type(), weight_type = byte_type();
    const Shape by_column = coin() ? Shape{} : Shape{layer.columns};
    const char* op = layer.is_matmul ? "QLinearMatMul" : "QLinearConv";
    Trial trial;
    std::vector<ValueId> inputs{
        trial.feed(levels(input_type, layer.input)),
        trial.number(0.5),
        trial.constant(levels(input_type, {})),
        trial.constant(levels(weight_type, layer.weights)),
        round % 4 < 2 ? trial.weights(by_column, 0.5, 1) : trial.feed(by_column, 0.5, 1),
        trial.constant(levels(weight_type, by_column)),
        trial.number(round % 2 == 0 ? 1000 : 2),
        trial.constant(levels(input_type, {}))};
    if (!layer.is_matmul)
      inputs.push_back(
          trial.constant(make_tensor<int64_t>(Int32, {layer.columns}, Ints(layer.columns, 777))));
    ASSERT_TRUE(trial.agrees(trial.node(op, inputs, layer.attributes), 0)) << round;
    EXPECT_EQ(trial.kernel_of(op), "level_product");
  }
}

TEST_F(OneDnnQuantized, DequantizedOperandsAreMultipliedAsLevels) {
  for (int round = 0; round < 24; ++round) {
    const Layer layer = random_layer(65, 65);
    const ElementType input_type = byte_type(), weight_type = byte_type();
    const Shape by_column = coin() ? Shape{} : Shape{layer.columns};
    Trial trial;
    const ValueId x =
        trial.node("DequantizeLinear", {trial.feed(levels(input_type, layer.input)), trial.number(0.0137),
                                        trial.constant(levels(input_type, {}))});
    // Scales along the depth cannot be taken out of the sum.
    const bool is_along_depth = round % 4 == 0;
    const int64_t axis = layer.is_matmul != is_along_depth ? 1 : 0;
    const Shape scales = is_along_depth ? Shape{layer.weights[axis]} : by_column;
    const ValueId weights = trial.node("DequantizeLinear",
                                       {trial.constant(levels(weight_type, layer.weights)),
                                        trial.weights(scales), trial.constant(levels(weight_type, scales))},
                                       {{"axis", axis}});
    const ValueId y =
        layer.is_matmul ? trial.node("MatMul", {x, weights})
                        : trial.node("Conv", {x, weights, trial.weights({layer.columns})}, layer.attributes);
    ASSERT_TRUE(trial.agrees(trial.node("Relu", {y}), 5e-5)) << round;
    EXPECT_EQ(trial.kernel_of("Relu") == "level_product", !is_along_depth) << round;
  }
}

TEST_F(OneDnnQuantized, QuantizingRoundsTiesToEvenBeforeTheZeroPoint) {
  std::vector<double> values{INFINITY, -INFINITY, NAN, 1e30};
  for (int step = -700; step < 700; ++step) values.push_back(step * 0.125);
  for (int round = 0; round < 24; ++round) {
    Trial trial;
    const ElementType type = byte_type();
    const ValueId scale = trial.number(round < 12 ? 0.25 : 0.3),
                  zero_point = trial.constant(levels(type, {}));
    ValueId y =
        trial.node("QuantizeLinear", {trial.feed(f32({std::ssize(values)}, values)), scale, zero_point});
    if (round % 3 > 0)
      y = trial.node("DequantizeLinear", {y, round % 3 == 1 ? scale : trial.number(3), zero_point});
    ASSERT_TRUE(trial.agrees(y, 0)) << round;
    EXPECT_EQ(trial.kernel_of("QuantizeLinear"), round % 3 == 1 ? "elementwise" : "quantize");
  }
}

TEST_F(OneDnnQuantized, DynamicQuantization) {
  for (const auto& [low, high] : {std::pair{-1.F, 3.F}, {1.F, 2.F}, {-2.F, -1.F}, {0.F, 0.F}}) {
    Trial trial;
    const auto results =
        trial.node_with_outputs(3, "DynamicQuantizeLinear", {trial.feed({7, between(1, 9000)}, low, high)});
    trial.output(results[1]);
    trial.output(results[2]);
    ASSERT_TRUE(trial.agrees(results[0], 0));
    EXPECT_EQ(trial.kernel_of("DynamicQuantizeLinear"), "dynamic_quantize");
  }
}

TEST_F(OneDnnQuantized, FewBits) {
  for (int round = 0; round < 60; ++round) {
    const int64_t bits = 2 << between(0, 2), block_size = 16 << between(0, 3),
                  depth = between(1, round % 4 == 0 ? 1200 : 100);
    const int64_t columns = between(1, 150),
                  rows = coin() ? between(1, 2) : between(3, round % 5 == 0 ? 300 : 20),
                  blocks = ceil_div(depth, block_size);
    Trial trial;
    const ValueId zero_points = coin() ? kAbsent
                                : coin()
                                    ? trial.weights({columns, blocks})
                                    : trial.constant(levels(UInt8, {columns, ceil_div(blocks * bits, 8)}));
    const ValueId y = trial.node(
        "com.microsoft.MatMulNBits",
        {trial.feed({rows, depth}), trial.constant(levels(UInt8, {columns, blocks, block_size * bits / 8})),
         trial.weights({columns, blocks}), zero_points, kAbsent, coin() ? trial.weights({columns}) : kAbsent},
        {{"K", depth}, {"N", columns}, {"bits", bits}, {"block_size", block_size}});
    ASSERT_TRUE(trial.agrees(trial.node("Relu", {trial.node("Add", {y, trial.feed({rows, columns})})})))
        << round;
    EXPECT_EQ(trial.kernel_of("Relu"), "few_bits_product");
  }
}

TEST_F(OneDnnQuantized, FewBitsKeepInfinitiesInASingleRow) {
  Tensor row = random({1, 32}, 1);
  row.mutable_data<float>()[3] = INFINITY;
  Trial trial;
  EXPECT_TRUE(trial.agrees(
      trial.node("com.microsoft.MatMulNBits",
                 {trial.feed(row), trial.constant(levels(UInt8, {20, 2, 8})), trial.weights({20, 2})},
                 {{"K", int64_t{32}}, {"N", int64_t{20}}, {"block_size", int64_t{16}}})));
}

TEST_F(OneDnnQuantized, HalvesAreComputedInFloat32ButRoundedForOtherReaders) {
  for (const ElementType type : {Float16, BFloat16}) {
    const auto halves = [&](const Shape& shape) {
      return make_tensor<double>(type, shape, widen<double>(random(shape, between(1, 99))));
    };
    Trial trial;
    const ValueId product =
        trial.node("MatMul", {trial.feed(halves({5, 30})), trial.constant(halves({30, 20}))});
    trial.output(trial.node("Tanh", {trial.node("Transpose", {product})}));
    // Only a sum that is rounded is whole.
    const ValueId nearly_one =
        trial.node("Add", {trial.feed(make_tensor<double>(type, {1}, std::vector{1.})),
                           trial.feed(make_tensor<double>(type, {1}, std::vector{-1e-4}))});
    ASSERT_TRUE(trial.agrees(trial.node("Floor", {nearly_one}), 1e-2));
    EXPECT_EQ(trial.kernel_of("MatMul"), "packed_product");
  }
}

}  // namespace
}  // namespace sardonyx::test
