// The kernels for 8-bit activations.
#include <cmath>

#include "backends/onednn/kernels/target.h"
#include "backends/onednn/quantized_test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

class OneDnnQuantized : public QuantizedTest {
 protected:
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

  /// Scales that are powers of two make the reference backend's floats exact, and ties common.
  ValueId dequantized(DifferentialTest& test, ValueId bytes, ElementType type, double scale) {
    return test.node("DequantizeLinear", {bytes, test.number(scale), test.constant(levels(type, {}))});
  }
  ValueId quantized(DifferentialTest& test, ValueId x, double scale) {
    return test.node("QuantizeLinear", {x, test.number(scale), test.constant(levels(byte_type(), {}))});
  }
  /// In either layout.
  ValueId byte_image(DifferentialTest& test, ElementType type, const Shape& shape) {
    const ValueId x = test.feed(levels(type, shape));
    return coin() ? x : test.node("MaxPool", {x}, {{"kernel_shape", Ints{1, 1}}});
  }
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
    EXPECT_TRUE(test.kernel_of(op).starts_with("level_"));
  }
}

TEST_F(OneDnnQuantized, TheLargestOperandsDoNotSaturate) {
  // The longest sum, and the longest that Winograd's transform takes, with the first that it does not.
  for (const auto& [input, weights] : {std::pair<Shape, Shape>{{1, 32'000, 1, 5}, {17, 32'000, 1, 1}},
                                       {{1, 114, 14, 14}, {32, 114, 3, 3}},
                                       {{1, 116, 14, 14}, {32, 116, 3, 3}}}) {
    for (const int weight : {-128, 127}) {
      DifferentialTest test;
      const ValueId x = test.feed(make_tensor<int64_t>(UInt8, input, Ints(element_count(input), 255)));
      const ValueId w =
          test.constant(make_tensor<int64_t>(Int8, weights, Ints(element_count(weights), weight)));
      ASSERT_TRUE(test.agrees(test.node("ConvInteger", {x, w}, {{"pads", Ints(4, weights[2] / 2)}}), 0))
          << weights[1];
      EXPECT_EQ(test.kernel_of("ConvInteger") == "level_winograd",
                weights[1] == 114 && !onednn::simd::has_vnni());
    }
  }
}

TEST_F(OneDnnQuantized, ConvolutionsOfEveryKindGiveTheSameBytes) {
  for (int round = 0; round < 48; ++round) {
    const bool is_depthwise = round % 3 == 0, is_large = round % 6 == 1;
    const int64_t groups = is_depthwise ? between(2, 80) : is_large ? 1 : between(2, 9);
    const int64_t inputs = is_depthwise ? 1 : is_large ? 2 * between(16, 25) : between(1, 5);
    const int64_t columns = groups * (is_depthwise ? 1 : is_large ? between(32, 50) : between(1, 20));
    const int64_t kernel = is_large ? 3 : 1 + 2 * between(is_depthwise ? 1 : 0, 2),
                  stride = is_large ? 1 : between(1, 2);
    const ElementType type = byte_type(), weight_type = is_large ? Int8 : byte_type();
    const Shape by_column = coin() ? Shape{} : Shape{columns};
    const Tensor weight_zero_points = is_large ? Tensor(Int8, by_column) : levels(weight_type, by_column);
    Ints bias(columns);
    for (int64_t& value : bias)
      value = between(0, 9) == 0 ? (coin() ? INT32_MAX : INT32_MIN) : between(-9999, 9999);
    DifferentialTest test;
    const ValueId y = test.node(
        "QLinearConv",
        {byte_image(test, type, {between(1, 2), groups * inputs, between(15, 19), between(15, 23)}),
         test.number(0.5), test.constant(levels(type, {})),
         test.constant(levels(weight_type, {columns, inputs, kernel, kernel})),
         coin() ? test.number(1) : test.weights(by_column, 0.5, 1), test.constant(weight_zero_points),
         test.number(256), test.constant(levels(byte_type(), {})),
         test.constant(make_tensor<int64_t>(Int32, {columns}, bias))},
        {{"group", groups},
         {"strides", Ints{stride, stride}},
         {"pads", Ints{between(0, 2), between(0, 2), 1, 0}}});
    ASSERT_TRUE(test.agrees(y, 0)) << round;
    if (is_depthwise || is_large) {
      EXPECT_EQ(test.kernel_of("QLinearConv"), is_depthwise               ? "level_depthwise"
                                               : onednn::simd::has_vnni() ? "level_product"
                                                                          : "level_winograd");
    }
  }
}

TEST_F(OneDnnQuantized, ProductsOfTwoActivationsAreExact) {
  for (int round = 0; round < 30; ++round) {
    const int64_t depth = between(1, 90), columns = between(1, 90), batch = between(1, 4);
    const ElementType left = byte_type(), right = byte_type();
    DifferentialTest test;
    const ValueId a = test.feed(levels(left, coin() ? Shape{2, 1, between(1, 40), depth} : Shape{depth}));
    const ValueId b = test.feed(levels(right, coin() ? Shape{batch, depth, columns} : Shape{depth, columns}));
    const ValueId y =
        round % 2 == 0
            ? test.node("MatMulInteger", {a, b, test.feed(levels(left, {})),
                                          test.feed(levels(right, coin() ? Shape{} : Shape{columns}))})
            : quantized(
                  test,
                  test.node("MatMul", {dequantized(test, a, left, 0.5), dequantized(test, b, right, 0.25)}),
                  128);
    ASSERT_TRUE(test.agrees(y, 0)) << round;
    EXPECT_EQ(test.steps().size(), 1U) << round;
  }
}

TEST_F(OneDnnQuantized, ActivationsStayBytesThroughAQdqBlock) {
  for (int round = 0; round < 12; ++round) {
    const int64_t channels = between(3, 40);
    DifferentialTest test;
    const ElementType type = byte_type();
    const auto pair = [&](ValueId x, double scale) {
      const ValueId step = test.number(scale), zero_point = test.constant(levels(type, {}));
      return test.node("DequantizeLinear",
                       {test.node("QuantizeLinear", {x, step, zero_point}), step, zero_point});
    };
    const auto convolve = [&](ValueId x, int64_t groups) {
      const ValueId w =
          dequantized(test, test.constant(levels(Int8, {channels, channels / groups, 3, 3})), Int8, 1. / 256);
      return test.node("Conv", {x, w, test.constant(f32({channels}, std::vector<double>(channels, 0.75)))},
                       {{"group", groups}, {"pads", Ints(4, 1)}});
    };
    const ValueId x = pair(test.feed({2, channels, 9, 8}, -60, 60), 0.5);
    const ValueId branch = pair(convolve(pair(test.node("Relu", {convolve(x, 1)}), 8), channels), 32);
    const ValueId sum = pair(test.node("Relu", {test.node("Add", {branch, x})}), 16);
    const ValueId gate = pair(test.node("HardSigmoid", {sum}, {{"alpha", 0.001F}}), 1. / 128);
    const ValueId both =
        pair(test.node("Concat", {pair(test.node("Mul", {sum, gate}), 16), x}, {{"axis", int64_t{1}}}), 8);
    const ValueId pooled = pair(test.node("MaxPool", {both}, {{"kernel_shape", Ints{2, 1}}}), 8);
    ASSERT_TRUE(test.agrees(quantized(test, test.node("GlobalAveragePool", {pooled}), 4), 0)) << round;
    for (const Step& step : test.steps()) EXPECT_FALSE(step.kernel.starts_with("dequantize")) << round;
    EXPECT_EQ(test.kernel_of("HardSigmoid"), "byte_table");
    EXPECT_EQ(test.kernel_of("GlobalAveragePool"), "byte_average");
    EXPECT_EQ(test.conversions(), 1 + 1);  // The input, and its requantised copy for the Concat.
  }
}

TEST_F(OneDnnQuantized, ArithmeticOnBytesBroadcasts) {
  for (int round = 0; round < 40; ++round) {
    const Shape shape{between(1, 2), between(1, 70), between(1, 9), between(1, round % 8 == 0 ? 300 : 9)};
    Shape other = shape;
    for (int64_t& size : other) size = round % 3 != 0 && between(0, 2) == 0 ? 1 : size;
    const ElementType type = byte_type();
    DifferentialTest test;
    ValueId a = dequantized(test, byte_image(test, type, shape), type, 0.37),
            b = dequantized(test, byte_image(test, type, other), type, 0.11);
    if (coin()) std::swap(a, b);
    ASSERT_TRUE(test.agrees(
        quantized(test, test.node(round % 2 == 0 ? "Add" : "Mul", {a, b}), round % 2 == 0 ? 0.74 : 9), 0))
        << round;
    EXPECT_EQ(test.kernel_of("DequantizeLinear"), other == shape ? "byte_arithmetic" : "elementwise");
  }
}

TEST_F(OneDnnQuantized, ArithmeticOnBytesSaturatesAtAnyScale) {
  for (const char* op : {"Add", "Mul"}) {
    for (const double scale : {1e-30, 1e-5, 1e-3, 0.02, -0.5, 1e30}) {
      DifferentialTest test;
      const ValueId a = dequantized(test, test.feed(levels(UInt8, {999})), UInt8, 0.25),
                    b = dequantized(test, test.feed(levels(Int8, {999})), Int8, 0.75);
      EXPECT_TRUE(test.agrees(quantized(test, test.node(op, {a, b}), scale), 0)) << op << " " << scale;
    }
  }
}

TEST_F(OneDnnQuantized, AveragesOfBytes) {
  for (int round = 0; round < 30; ++round) {
    const ElementType type = byte_type();
    DifferentialTest test;
    const ValueId x = dequantized(
        test, byte_image(test, type, {2, between(1, round == 0 ? 1200 : 40), between(4, 9), 7}), type, 0.3);
    ASSERT_TRUE(test.agrees(test.node("AveragePool", {x},
                                      {{"kernel_shape", Ints{3, between(2, 3)}},
                                       {"strides", Ints{between(1, 3), 2}},
                                       {"pads", Ints{between(0, 2), 1, between(0, 1), 0}},
                                       {"ceil_mode", between(0, 1)},
                                       {"count_include_pad", between(0, 1)}})))
        << round;
    EXPECT_EQ(test.kernel_of("AveragePool"), "byte_average");
  }
}

TEST_F(OneDnnQuantized, AveragesOfWholePlanes) {
  for (int round = 0; round < 20; ++round) {
    const ElementType type = byte_type();
    DifferentialTest test;
    const ValueId x = byte_image(test, type, {2, between(1, 40), between(1, 30), between(2, 30)});
    ASSERT_TRUE(test.agrees(test.node("GlobalAveragePool", {dequantized(test, x, type, 0.3)}))) << round;
  }
}

TEST_F(OneDnnQuantized, InterpolationGivesTheSameBytes) {
  for (int round = 0; round < 80; ++round) {
    const Shape shape{between(1, 2), between(1, 4), between(1, 12), between(1, 40)};
    // Doubling makes ties common.
    const Ints size = coin() ? Ints{shape[0], shape[1], 2 * shape[2], 2 * shape[3]}
                             : Ints{shape[0], shape[1], between(1, 20), between(1, 60)};
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node("Resize",
                  {byte_image(test, byte_type(), shape), kAbsent, kAbsent, test.constant(ints(size))},
                  {{"mode", coin() ? "linear" : "cubic"},
                   {"coordinate_transformation_mode", coin() ? "half_pixel" : "asymmetric"},
                   {"antialias", between(0, 1)}}),
        0))
        << round;
  }
}

TEST_F(OneDnnQuantized, ScalesAlongAnAxis) {
  for (int round = 0; round < 30; ++round) {
    const Shape shape{between(2, 3), between(2, 9), between(16, 90)};
    const int64_t axis = between(0, 1);
    DifferentialTest test;
    const auto convert = [&](const char* op, ValueId x, ElementType type) {
      return test.node(
          op, {x, test.weights({shape[axis]}, 0.01, 0.1), test.constant(levels(type, {shape[axis]}))},
          {{"axis", axis}});
    };
    const ElementType type = byte_type();
    test.output(convert("QuantizeLinear", test.feed(shape, -9, 9), type));
    ASSERT_TRUE(test.agrees(convert("DequantizeLinear", test.feed(levels(type, shape)), type), 0)) << round;
  }
}

TEST_F(OneDnnQuantized, HalvesAreQuantizedAndSumsDequantized) {
  for (int round = 0; round < 10; ++round) {
    const Shape shape{between(1, 5000)};
    const std::vector values = widen<double>(random(shape, round, -9, 9));
    Ints sums(shape[0]);
    for (int64_t& sum : sums) sum = between(INT32_MIN, INT32_MAX) >> between(0, 30);
    DifferentialTest test;
    test.output(test.node("QuantizeLinear", {test.feed(tensor(Float16, shape, values)),
                                             test.constant(tensor(Float16, {}, {0.07})),
                                             test.constant(levels(byte_type(), {}))}));
    ASSERT_TRUE(
        test.agrees(test.node("DequantizeLinear",
                              {test.feed(make_tensor<int64_t>(Int32, shape, sums)), test.number(0.37)}),
                    0))
        << round;
  }
}

TEST_F(OneDnnQuantized, BytesAreMovedInEitherLayout) {
  for (int round = 0; round < 20; ++round) {
    const ElementType type = byte_type();
    DifferentialTest test;
    const ValueId x = byte_image(test, type, {2, 4 * between(1, 9), 2 * between(2, 11), 2 * between(2, 11)});
    const auto list = [&](const Ints& values) {
      return test.constant(make_tensor<int64_t>(Int64, {std::ssize(values)}, values));
    };
    test.output(test.node("Transpose", {x}, {{"perm", coin() ? Ints{0, 1, 3, 2} : Ints{2, 0, 1, 3}}}));
    test.output(test.node("Slice", {x, list({1}), list({99}), list({between(1, 3)}), list({between(1, 2)})}));
    test.output(test.node("Pad", {x, list({0, 1, 1, 0, 0, 0, 2, 1}), test.constant(levels(type, {}))}));
    test.output(test.node("Resize", {x, kAbsent, test.constant(f32({4}, {1, 1, 2, 2}))}));
    test.output(test.node("DepthToSpace", {x}, {{"blocksize", int64_t{2}}}));
    ASSERT_TRUE(test.agrees(test.node("Concat", {x, x}, {{"axis", between(0, 3)}}), 0)) << round;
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
    EXPECT_TRUE(test.kernel_of(op).starts_with("level_"));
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
    EXPECT_EQ(test.kernel_of("Relu").starts_with("level_"), !is_along_depth) << round;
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

TEST_F(OneDnnQuantized, AChainMayReadBytesThatALaterBranchQuantises) {
  DifferentialTest test;
  const ValueId x = test.feed({4, 16}), first = test.node("Sigmoid", {x});
  const ValueId scale = test.number(0.0625), zero = test.constant(levels(UInt8, {}));
  const ValueId bytes =
      test.node("QuantizeLinear", {test.node("Transpose", {test.feed({16, 4})}), scale, zero});
  EXPECT_TRUE(test.agrees(test.node("Add", {first, test.node("DequantizeLinear", {bytes, scale, zero})})));
}

TEST_F(OneDnnQuantized, TwoTablesShareTheirBytes) {
  DifferentialTest test;
  const ValueId x = dequantized(test, byte_image(test, Int8, {1, 8, 5, 5}), Int8, 0.03125);
  test.output(quantized(test, test.node("Sigmoid", {x}), 0.0078125));
  ASSERT_TRUE(test.agrees(quantized(test, test.node("Tanh", {x}), 0.0078125), 0));
  EXPECT_EQ(test.kernel_of("Sigmoid"), "byte_table");
  EXPECT_EQ(test.kernel_of("Tanh"), "byte_table");
}

TEST_F(OneDnnQuantized, ASplitMovesBytes) {
  DifferentialTest test;
  const ValueId scale = test.number(0.5), zero = test.constant(levels(UInt8, {}));
  const ValueId x = test.node("DequantizeLinear", {test.feed(levels(UInt8, {2, 8, 3})), scale, zero});
  const std::vector halves =
      test.node_with_outputs(2, "Split", {x, test.constant(Tensor({2}, Ints{3, 5}))}, {{"axis", int64_t{1}}});
  test.output(test.node("QuantizeLinear", {halves[0], scale, zero}));
  ASSERT_TRUE(test.agrees(test.node("QuantizeLinear", {halves[1], scale, zero}), 0));
  for (const Step& step : test.steps()) EXPECT_TRUE(step.kernel.starts_with("split")) << step.kernel;
}

}  // namespace
}  // namespace sardonyx::test
