// Each fast kernel on seeded random sizes, odd ones above all, against the reference backend.
#include <cmath>
#include <set>

#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/seeded_test_support.h"

namespace sardonyx::test {
namespace {

class OneDnnKernels : public SeededTest {
 protected:
  // With some of a bias, a residual, a clip and an activation behind it.
  ValueId conv(DifferentialTest& test, const Shape& input, const Shape& kernels,
               const Attributes& attributes) {
    const ValueId x = test.feed(input);
    const ValueId w = test.weights(kernels);
    ValueId y = test.node("Conv", {x, w, coin() ? test.weights({kernels[0]}) : kAbsent}, attributes);
    if (coin()) y = test.node("Add", {y, test.node("Conv", {x, w}, attributes)});
    if (coin()) y = test.node("Relu", {y});
    return coin() ? test.node("Mul", {y, test.weights(joined({kernels[0]}, Shape(input.size() - 2, 1)))}) : y;
  }
};

TEST_F(OneDnnKernels, PackedProduct) {
  for (int round = 0; round < 60; ++round) {
    const int64_t depth = round % 10 == 0 ? between(800, 2000) : between(1, 70);
    const int64_t columns = between(1, 300);
    DifferentialTest test;
    const ValueId x = test.feed(joined(several(between(0, 2), 1, round % 7 == 0 ? 12 : 5), {depth}));
    const ValueId y =
        test.node("MatMul", {x, test.weights(round % 9 == 4 ? Shape{depth} : Shape{depth, columns})});
    ASSERT_TRUE(test.agrees(coin() ? y : test.node("Tanh", {test.node("Mul", {y, test.number(0.01)})}), 3e-5))
        << round;
    EXPECT_EQ(test.kernel_of("MatMul"), "packed_product");
  }
}

TEST_F(OneDnnKernels, PackedProductLargerThanTheCache) {
  DifferentialTest test;
  const ValueId y = test.node("MatMul", {test.feed({450, 801}), test.weights({801, 403})});
  const ValueId biased = test.node("Add", {test.weights({403}), y});
  EXPECT_TRUE(test.agrees(test.node("Abs", {test.node("Add", {biased, test.feed({450, 403})})})));
}

TEST_F(OneDnnKernels, PackedProductOfMostlyZeros) {
  for (int round = 0; round < 12; ++round) {
    const int64_t rows = between(16, round == 0 ? 600 : 60), depth = between(64, 300),
                  columns = between(128, 280);
    Tensor x = random({rows, depth}, round, -static_cast<float>(round), 1);
    Tensor weights = random({depth, columns}, round + 1);
    // A zero times an infinite weight is NaN, and a NaN is no zero.
    if (round == 10) weights.mutable_data<float>()[7] = INFINITY;
    if (round == 11) x.mutable_data<float>()[7] = NAN;
    DifferentialTest test;
    const ValueId y = test.node("MatMul", {test.node("Relu", {test.feed(x)}), test.constant(weights)});
    const ValueId biased = test.node("Add", {y, test.weights({columns})});
    ASSERT_TRUE(test.agrees(
        test.node("Relu", {test.node("Add", {biased, test.node("Neg", {test.feed({rows, columns})})})})))
        << round;
  }
}

TEST_F(OneDnnKernels, Gemm) {
  for (int round = 0; round < 60; ++round) {
    const int64_t m = between(1, 20), k = between(1, 40), n = between(1, 70);
    const bool transpose_a = coin(), transpose_b = coin();
    DifferentialTest test;
    const Shape right = transpose_b ? Shape{n, k} : Shape{k, n};
    const ValueId c = coin() ? test.feed({coin() ? m : 1, coin() ? n : 1}) : kAbsent;
    const ValueId y = test.node("Gemm",
                                {test.feed(transpose_a ? Shape{k, m} : Shape{m, k}),
                                 coin() ? test.feed(right) : test.weights(right), c},
                                {{"transA", int64_t{transpose_a}},
                                 {"transB", int64_t{transpose_b}},
                                 {"alpha", coin() ? 1.F : 0.3F},
                                 {"beta", static_cast<float>(between(0, 2))}});
    ASSERT_TRUE(test.agrees(y)) << round;
  }
}

TEST_F(OneDnnKernels, BatchedProduct) {
  for (int round = 0; round < 30; ++round) {
    const int64_t k = between(1, 40);
    DifferentialTest test;
    const ValueId a = test.feed({coin() ? 2 : 1, coin() ? 3 : 1, between(1, 20), k});
    ASSERT_TRUE(test.agrees(test.node("MatMul", {a, test.feed({coin() ? 3 : 1, k, between(1, 40)})})))
        << round;
    EXPECT_TRUE(test.step_of("MatMul").backend == "onednn" || !has_fast_primitives());
  }
}

TEST_F(OneDnnKernels, AnyConvolution) {
  std::set<std::string> kernels;
  for (int round = 0; round < 120; ++round) {
    const int64_t rank = round % 8 == 0 ? 3 : between(1, 2);
    const int64_t groups = round % 4 == 1 ? 2 : 1;
    const int64_t channels = between(1, 19);
    const bool is_pointwise = round % 6 == 2;
    DifferentialTest test;
    const ValueId y =
        conv(test, joined({between(1, 2), groups * channels}, several(rank, 7, rank == 3 ? 8 : 15)),
             joined({groups * between(1, 40), channels}, several(rank, 1, is_pointwise ? 1 : 4)),
             {{"group", groups},
              {"strides", several(rank, 1, is_pointwise ? 1 : 3)},
              {"dilations", several(rank, 1, 2)},
              {"pads", several(2 * rank, 0, is_pointwise ? 0 : 4)}});
    ASSERT_TRUE(test.agrees(y)) << round << " " << test.kernel_of("Conv");
    kernels.insert(test.kernel_of("Conv"));
  }
  EXPECT_TRUE(kernels.contains("packed_product") && kernels.contains("patch_product"));
  EXPECT_GT(kernels.size(), 2U);
}

TEST_F(OneDnnKernels, ConvolutionWithWeightsLargerThanTheCache) {
  for (const int64_t size : {5, 41}) {
    DifferentialTest test;
    EXPECT_TRUE(test.agrees(conv(test, {1, 130, size, size}, {350, 130, 3, 3}, {{"strides", Ints{2, 2}}})));
  }
}

TEST_F(OneDnnKernels, Depthwise) {
  for (int round = 0; round < 60; ++round) {
    const int64_t channels = between(2, 50);
    const int64_t width = 3 + 2 * between(0, 2);
    DifferentialTest test;
    const ValueId y = conv(
        test, {between(1, 2), channels, between(7, 12), between(7, 40)}, {channels, 1, between(1, 7), width},
        {{"group", channels}, {"strides", several(2, 1, width == 7 ? 1 : 2)}, {"pads", several(4, 0, 4)}});
    ASSERT_TRUE(test.agrees(y)) << round;
    EXPECT_EQ(test.kernel_of("Conv"), "depthwise");
  }
}

TEST_F(OneDnnKernels, DepthwiseBlock) {
  for (int round = 0; round < 6; ++round) {
    // Too many for the cache of this CPU.
    const int64_t channels = between(200, 230) * ceil_div(onednn::caches().l2, 1 << 20);
    const int64_t kernel = 3 + 2 * between(0, 1);
    const bool has_residual = round == 0;
    DifferentialTest test;
    const ValueId x = test.feed({2, round % 3 == 1 ? channels : 5, between(41, 47), between(41, 47)});
    ValueId y = round % 3 == 1 ? x
                               : test.node("Relu", {test.node("Conv", {x, test.weights({channels, 5, 1, 1}),
                                                                       test.weights({channels})})});
    y = test.node("Conv", {y, test.weights({channels, 1, kernel, kernel}), test.weights({channels})},
                  {{"group", channels},
                   {"strides", several(2, 1, round % 3 == 2 ? 2 : 1)},
                   {"pads", has_residual ? Ints(4, kernel / 2) : several(4, 0, 3)}});
    y = test.node("Mul", {test.node("HardSwish", {y}), test.weights({2, channels, 1, 1})});
    if (round != 5) y = test.node("Conv", {y, test.weights({5, channels, 1, 1})});
    ASSERT_TRUE(test.agrees(has_residual ? test.node("Add", {y, x}) : y)) << round;
    EXPECT_EQ(test.kernel_of("HardSwish"), "depthwise_block");
  }
}

TEST_F(OneDnnKernels, Winograd) {
  for (int round = 0; round < 16; ++round) {
    const int64_t channels = round % 8 == 0 ? 150 : between(24, 50);
    DifferentialTest test;
    const ValueId y = conv(test, {between(1, 2), channels, between(15, 22), between(15, 22)},
                           {channels + between(0, 30), channels, 3, 3}, {{"pads", several(4, 0, 2)}});
    ASSERT_TRUE(test.agrees(y, 5e-5)) << round;
    EXPECT_EQ(test.kernel_of("Conv"), "winograd");
  }
}

TEST_F(OneDnnKernels, OnlyZeroPaddingFoldsIntoAConvolution) {
  for (const double filler : {0, 1}) {
    DifferentialTest test;
    const ValueId pads = test.constant(ints({0, 0, 1, 2, 0, 0, 0, 3}));
    const ValueId padded = test.node("Pad", {test.feed({1, 5, 8, 8}), pads, test.number(filler)});
    ASSERT_TRUE(
        test.agrees(test.node("Conv", {padded, test.weights({7, 5, 3, 3})}, {{"auto_pad", "SAME_UPPER"}})));
    EXPECT_EQ(&test.step_of("Pad") == &test.step_of("Conv"), filler == 0);
  }
}

TEST_F(OneDnnKernels, ImagesStayChannelsLastBetweenNodes) {
  DifferentialTest test;
  const ValueId first = test.node("Conv", {test.feed({1, 3, 12, 12}), test.weights({8, 3, 3, 3})});
  const ValueId pooled = test.node("AveragePool", {first}, {{"kernel_shape", Ints{2, 2}}});
  const ValueId gate = test.node("Sigmoid", {test.node("GlobalAveragePool", {pooled})});
  ASSERT_TRUE(test.agrees(test.node("Conv", {test.node("Mul", {gate, pooled}), test.weights({4, 8, 1, 1})})));
  EXPECT_EQ(test.conversions(), 2);
}

TEST_F(OneDnnKernels, Pooling) {
  int fast_averages = 0;
  for (int round = 0; round < 100; ++round) {
    const int64_t rank = between(1, 3);
    const bool is_maximum = coin();
    Attributes attributes{{"kernel_shape", several(rank, 2, 3)},
                          {"strides", several(rank, 1, 3)},
                          {"dilations", several(rank, 1, 2)},
                          {"pads", several(2 * rank, 0, 1)},
                          {"ceil_mode", between(0, 1)}};
    if (!is_maximum) attributes["count_include_pad"] = between(0, 1);
    DifferentialTest test;
    if (!is_maximum) test.allow_refusal("AveragePool");
    const ValueId x =
        test.feed(joined({between(1, 2), between(1, rank == 3 ? 5 : 80)}, several(rank, 5, 11)));
    ASSERT_TRUE(test.agrees(test.node(is_maximum ? "MaxPool" : "AveragePool", {x}, attributes))) << round;
    fast_averages += !is_maximum && test.step_of("AveragePool").backend == "onednn" ? 1 : 0;
  }
  EXPECT_GT(fast_averages, 5);
}

TEST_F(OneDnnKernels, MaximaOfFewChannels) {
  for (int round = 0; round < 60; ++round) {
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node("MaxPool", {image(test, {between(1, 2), between(1, 16), between(7, 12), between(7, 70)})},
                  {{"kernel_shape", several(2, 1, 4)},
                   {"strides", several(2, 1, 3)},
                   {"dilations", several(2, 1, 2)},
                   {"pads", several(4, 0, 2)},
                   {"ceil_mode", between(0, 1)}}),
        0))
        << round;
  }
}

TEST_F(OneDnnKernels, WindowsThatAreMostlyPaddingAreNotGivenToOneDnn) {
  for (const int64_t far : {60'000, 2'147'483'647}) {
    DifferentialTest test;
    test.allow_refusal("ConvTranspose");
    test.allow_refusal("AveragePool");
    const ValueId x = test.feed({1, 16, 3, 3});
    const ValueId weights = test.weights({16, 16, 2, 2});
    const Ints both(2, far), all(4, far);
    test.output(test.node("Conv", {x, weights}, {{"strides", both}, {"pads", all}}));
    test.output(test.node("ConvTranspose", {x, weights}, {{"strides", both}, {"pads", all}}));
    test.output(test.node("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}, {"strides", both}, {"pads", all}}));
    ASSERT_TRUE(test.agrees(
        test.node("AveragePool", {x}, {{"kernel_shape", both}, {"pads", Ints{far - 1, far - 1, 0, 0}}})));
    EXPECT_EQ(test.step_of("ConvTranspose").backend, "reference");
    EXPECT_EQ(test.step_of("AveragePool").backend, "reference");
  }
}

TEST_F(OneDnnKernels, MaximaKeepInfinitiesAndNan) {
  const Tensor x = f32({1, 2, 4}, {-INFINITY, -INFINITY, NAN, 1, -INFINITY, -INFINITY, -INFINITY, -INFINITY});
  DifferentialTest test;
  const ValueId input = test.feed(x);
  test.output(test.node("GlobalMaxPool", {input}));
  EXPECT_TRUE(test.agrees(test.node("MaxPool", {input}, {{"kernel_shape", Ints{2}}})));
}

TEST_F(OneDnnKernels, Reductions) {
  const char* const ops[] = {"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin"};
  for (int round = 0; round < 160; ++round) {
    Ints axes;
    for (int axis = 0; axis < 4; ++axis) {
      if ((round >> axis & 1) != 0) axes.push_back(axis);
    }
    const Shape shape{between(1, 3), between(1, 150), between(1, 5), between(1, 21)};
    DifferentialTest test;
    const ValueId x = test.node("Abs", {coin() ? test.feed(shape) : test.channels_last(shape)});
    ASSERT_TRUE(test.agrees(
        test.node(ops[between(0, 3)], {x, test.constant(ints(axes))}, {{"keepdims", between(0, 1)}})))
        << round;
  }
}

TEST_F(OneDnnKernels, LongMeansStayAccurateAndExactOnesExact) {
  DifferentialTest long_mean;
  EXPECT_TRUE(long_mean.agrees(
      long_mean.node("ReduceMean", {long_mean.feed({100003, 2}, 9, 10), long_mean.constant(ints({0}))})));
  for (const int64_t axis : {0, 1}) {
    DifferentialTest test;
    EXPECT_TRUE(
        test.agrees(test.node("ReduceMean", {test.feed({41, 41}, 1, 1), test.constant(ints({axis}))}), 0));
  }
}

TEST_F(OneDnnKernels, Softmax) {
  for (int round = 0; round < 40; ++round) {
    const Shape shape = several(4, 1, 9);
    DifferentialTest test(coin() ? 11 : 13);
    const ValueId x = coin() ? test.feed(shape, -30, 30) : test.channels_last(shape);
    ASSERT_TRUE(test.agrees(test.node(coin() ? "Softmax" : "LogSoftmax", {x}, {{"axis", between(-4, 3)}})))
        << round;
  }
}

TEST_F(OneDnnKernels, CrossEntropy) {
  for (int round = 0; round < 30; ++round) {
    const int64_t batch = between(1, 9), classes = between(2, 90);
    const Shape rest = several(between(0, 2), 1, 5), labels = joined({batch}, rest);
    DifferentialTest test;
    const std::vector results = test.node_with_outputs(
        static_cast<int>(between(1, 2)), "SoftmaxCrossEntropyLoss",
        {test.feed(joined({batch, classes}, rest), -9, 9),
         test.feed(i64(labels, several(element_count(labels), 0, classes - 1))),
         coin() ? test.weights({classes}, 0.5, 2) : kAbsent},
        {{"reduction", one_of({"none", "sum", "mean"})}, {"ignore_index", between(0, classes)}});
    if (results.size() > 1) test.output(results[1]);
    ASSERT_TRUE(test.agrees(results[0])) << round;
  }
}

TEST_F(OneDnnKernels, LayerNormalization) {
  for (int round = 0; round < 30; ++round) {
    const Shape shape{between(1, 3), between(1, 40), between(2, round % 5 == 0 ? 700 : 70)};
    const int64_t axis = between(1, 2);
    const Shape parameters(shape.begin() + axis, shape.end());
    const bool centres = coin();
    DifferentialTest test;
    std::vector inputs{test.feed(shape, 99, 101), test.weights(parameters)};
    if (centres && coin()) inputs.push_back(test.feed(parameters));
    const char* op = centres ? "LayerNormalization" : "RMSNormalization";
    ASSERT_TRUE(test.agrees(test.node(op, inputs, {{"axis", axis}}), 5e-5)) << round;
    EXPECT_EQ(test.kernel_of(op), centres ? "layer_norm" : "rms_norm");
  }
}

TEST_F(OneDnnKernels, Transpose) {
  Ints order{0, 1, 2, 3};
  do {
    for (int round = 0; round < 4; ++round) {
      const Shape shape{between(1, 3), between(1, 35), between(1, 4), between(1, round == 0 ? 300 : 35)};
      DifferentialTest test;
      const ValueId x = round % 2 == 0 ? test.feed(shape) : test.channels_last(shape);
      ASSERT_TRUE(test.agrees(test.node("Transpose", {x}, {{"perm", order}}), 0)) << to_string(order);
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(OneDnnKernels, TransposesAroundAConvolutionCostNothing) {
  DifferentialTest test;
  const ValueId image = test.node("Transpose", {test.feed({2, 9, 9, 5})}, {{"perm", Ints{0, 3, 1, 2}}});
  const ValueId features = test.node("Conv", {image, test.weights({7, 5, 3, 3})});
  ASSERT_TRUE(test.agrees(test.node("Transpose", {features}, {{"perm", Ints{0, 2, 3, 1}}})));
  EXPECT_EQ(test.conversions(), 0);
  EXPECT_EQ(test.steps().front().kernel, "view");
  EXPECT_EQ(test.steps().back().kernel, "view");
}

TEST_F(OneDnnKernels, TableLookup) {
  DifferentialTest test;
  const ValueId table = test.weights({11, 3, 5});
  ASSERT_TRUE(test.agrees(test.node("Gather", {table, test.feed(i64({2, 2}, {10, 0, -11, -1}))}), 0));
  EXPECT_EQ(test.kernel_of("Gather"), "table_lookup");

  GraphBuilder builder;
  builder.output(
      builder.node("Gather", {builder.constant(ramp({11, 3})), builder.input_like("i", ints({11}))}));
  EXPECT_TRUE(fails_with("11", [&] { run(builder, {ints({11})}, Backend::OneDnn); }));
}

}  // namespace
}  // namespace sardonyx::test
