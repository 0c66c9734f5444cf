// The rarer layers and functions, on seeded odd sizes.
#include <array>
#include <cmath>

#include "backends/onednn/seeded_test_support.h"
#include "core/convert.h"

namespace sardonyx::test {
namespace {

class OneDnnLayers : public SeededTest {};

TEST_F(OneDnnLayers, TransposedConvolutionThatTiles) {
  for (int round = 0; round < 40; ++round) {
    const int64_t rank = between(1, 2);
    const int64_t channels = between(1, 40);
    const int64_t outputs = between(1, 70);
    const Shape kernel = several(rank, 1, 3);
    DifferentialTest test;
    const ValueId x = image(test, joined({between(1, 2), channels}, several(rank, 1, 19)));
    const ValueId y = test.node(
        "ConvTranspose",
        {x, test.weights(joined({channels, outputs}, kernel)), coin() ? test.weights({outputs}) : kAbsent},
        {{"strides", kernel}});
    ASSERT_TRUE(test.agrees(maybe_scaled(test, y, outputs, rank))) << round;
    EXPECT_EQ(test.kernel_of("ConvTranspose"), "tiling_product");
  }
}

TEST_F(OneDnnLayers, AnyTransposedConvolution) {
  int fast = 0;
  for (int round = 0; round < 120; ++round) {
    const int64_t rank = between(1, 3);
    const int64_t groups = coin() ? 1 : between(2, 3);
    const int64_t channels = groups * between(1, 19);
    const int64_t outputs = between(1, 19);
    const Shape kernels = joined({channels, outputs}, several(rank, 1, 4));
    const Ints strides = several(rank, 1, 3);
    Ints extra = strides;
    for (int64_t& cells : extra) cells = between(0, cells - 1);
    DifferentialTest test;
    test.allow_refusal("ConvTranspose");
    const ValueId x = test.feed(joined({between(1, 2), channels}, several(rank, 3, 7)));
    const ValueId y = test.node("ConvTranspose",
                                {x, coin() ? test.weights(kernels) : test.feed(kernels),
                                 coin() ? test.weights({groups * outputs}) : kAbsent},
                                {{"group", groups},
                                 {"strides", strides},
                                 {"output_padding", extra},
                                 {"dilations", several(rank, 1, coin() ? 1 : 2)},
                                 {"pads", several(2 * rank, 0, 1)}});
    ASSERT_TRUE(test.agrees(maybe_scaled(test, coin() ? y : test.node("Relu", {y}), groups * outputs, rank)))
        << round;
    fast += test.step_of("ConvTranspose").backend == "onednn" ? 1 : 0;
  }
  EXPECT_TRUE(fast > 60 || !has_fast_primitives()) << fast;
}

TEST_F(OneDnnLayers, ConvolutionsThatOneDnnMayLack) {
  int direct = 0;
  for (int round = 0; round < 120; ++round) {
    const int64_t rank = between(1, 2), groups = between(1, 3), channels = between(1, 2),
                  outputs = between(1, 2);
    const bool is_transposed = coin();
    const char* op = is_transposed ? "ConvTranspose" : "Conv";
    const Shape kernels =
        joined(is_transposed ? Shape{groups * channels, outputs} : Shape{groups * outputs, channels},
               several(rank, 1, 5));
    DifferentialTest test;
    const ValueId x = test.feed(
        joined(joined({between(1, 2), groups * channels}, several(rank - 1, 11, 14)), {between(30, 120)}));
    const ValueId y = test.node(op,
                                {x, is_transposed ? test.weights(kernels) : test.feed(kernels),
                                 coin() ? test.weights({groups * outputs}) : kAbsent},
                                {{"group", groups},
                                 {"strides", several(rank, 1, 3)},
                                 {"dilations", several(rank, 1, 2)},
                                 {"pads", several(2 * rank, 0, 3)}});
    ASSERT_TRUE(test.agrees(maybe_scaled(test, y, groups * outputs, rank))) << round;
    direct += test.kernel_of(op) == "direct_convolution" ? 1 : 0;
  }
  EXPECT_TRUE(direct > 60 || has_fast_primitives()) << direct;
}

TEST_F(OneDnnLayers, DeformableConvolution) {
  for (int round = 0; round < 40; ++round) {
    const int64_t batch = between(1, 2), groups = between(1, 3), channels = groups * between(1, 12);
    const int64_t outputs = between(1, 40), stride = between(1, 2), pad = between(0, 2);
    const Shape size = several(2, 4, 11), kernel = several(2, 1, 3);
    const int64_t taps = groups * kernel[0] * kernel[1];
    const Shape result{(size[0] + 2 * pad - kernel[0]) / stride + 1,
                       (size[1] + 2 * pad - kernel[1]) / stride + 1};
    Tensor offsets = random(joined({batch, 2 * taps}, result), round, -3, 3);
    offsets.mutable_data<float>()[0] = std::array{0.F, -1.F, 1e30F, INFINITY, NAN}[round % 5];
    DifferentialTest test;
    const ValueId y = test.node(
        "DeformConv",
        {image(test, joined({batch, channels}, size)), test.weights(joined({outputs, channels}, kernel)),
         test.feed(offsets), coin() ? test.weights({outputs}) : kAbsent,
         coin() ? test.feed(joined({batch, taps}, result)) : kAbsent},
        {{"offset_group", groups}, {"strides", Ints(2, stride)}, {"pads", Ints(4, pad)}});
    ASSERT_TRUE(test.agrees(maybe_scaled(test, y, outputs, 2))) << round;
  }
}

TEST_F(OneDnnLayers, Col2Im) {
  for (int round = 0; round < 60; ++round) {
    const int64_t rank = between(1, 2);
    const Ints size = several(rank, 7, 20), kernel = several(rank, 1, 3), strides = several(rank, 1, 3),
               dilations = several(rank, 1, 3), pads = several(2 * rank, 0, 4);
    int64_t positions = 1;
    for (int64_t i = 0; i < rank; ++i)
      positions *= (size[i] + pads[i] + pads[rank + i] - dilations[i] * (kernel[i] - 1) - 1) / strides[i] + 1;
    DifferentialTest test;
    ASSERT_TRUE(
        test.agrees(test.node("Col2Im",
                              {test.feed({between(1, 2), between(1, 3) * element_count(kernel), positions}),
                               test.constant(ints(size)), test.constant(ints(kernel))},
                              {{"strides", strides}, {"dilations", dilations}, {"pads", pads}})))
        << round;
  }
}

TEST_F(OneDnnLayers, RoiAlign) {
  for (int round = 0; round < 40; ++round) {
    const int64_t regions = between(1, 9);
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node("RoiAlign",
                  {image(test, {2, between(1, 40), between(1, 12), between(1, 12)}),
                   test.feed({regions, 4}, -3, 15), test.feed(ints(several(regions, 0, 1)))},
                  {{"output_height", between(1, 4)},
                   {"output_width", between(1, 4)},
                   {"sampling_ratio", between(0, 3)},
                   {"coordinate_transformation_mode", one_of({"half_pixel", "output_half_pixel"})}})))
        << round;
  }
}

TEST_F(OneDnnLayers, MixturesOfExperts) {
  for (int round = 0; round < 60; ++round) {
    const int64_t tokens = between(1, 30), experts = between(1, 5), bits = std::array{0, 2, 4, 8}[round % 4];
    const int64_t hidden = bits == 0 ? between(1, 70) : 32 * between(1, 3),
                  inner = bits == 0 ? between(1, 70) : 32 * between(1, 3);
    const int64_t fusion = between(0, 2), block_size = 16 * between(0, 2);
    const bool is_gated = coin(), has_zero_points = coin();
    DifferentialTest test(1);
    const auto bytes = [&](const Shape& shape) {
      return test.constant(
          make_tensor<int64_t>(ElementType::UInt8, shape, several(element_count(shape), 0, 255)));
    };
    std::vector<Shape> layers{{is_gated && fusion > 0 ? 2 * inner : inner, hidden}, {hidden, inner}};
    if (is_gated && fusion == 0) layers.push_back({inner, hidden});
    std::vector inputs{test.feed({tokens, hidden}), test.feed({tokens, experts})};
    std::vector<ValueId> zero_points;
    for (const Shape& layer : layers) {
      const int64_t rows = layer[0], columns = layer[1];
      if (bits == 0) {
        inputs.push_back(test.weights({experts, rows, columns}, -0.2, 0.2));
      } else {
        Shape scales = block_size > 0 ? Shape{experts, rows, columns / block_size} : Shape{experts, rows};
        inputs.push_back(bytes({experts, rows, columns * bits / 8}));
        inputs.push_back(test.weights(scales, 0, 0.4F / static_cast<float>(1 << bits)));
        scales.back() = (scales.back() * bits + 7) / 8;
        if (has_zero_points) zero_points.push_back(bytes(scales));
      }
      inputs.push_back(coin() ? test.weights({experts, rows}) : kAbsent);
    }
    Attributes attributes{{"k", between(1, experts)},
                          {"normalize_routing_weights", between(0, 1)},
                          {"activation_type", is_gated ? "swiglu" : one_of({"relu", "gelu", "silu"})},
                          {"swiglu_fusion", is_gated ? fusion : 0}};
    if (bits > 0) {
      inputs.resize(11, kAbsent);
      inputs.insert(inputs.end(), zero_points.begin(), zero_points.end());
      attributes["expert_weight_bits"] = bits;
      if (block_size > 0) attributes["block_size"] = block_size;
    }
    ASSERT_TRUE(
        test.agrees(test.node(bits > 0 ? "com.microsoft.QMoE" : "com.microsoft.MoE", inputs, attributes)))
        << round;
  }
}

TEST_F(OneDnnLayers, LinearModels) {
  for (int round = 0; round < 60; ++round) {
    const int64_t features = between(1, 70), scores = between(1, 12);
    const auto floats = [&](int64_t count) {
      const Tensor values = random({count}, between(1, 9999), -0.1, 0.1);
      return Floats(values.data<float>().begin(), values.data<float>().end());
    };
    Attributes attributes{{"coefficients", floats(scores * features)},
                          {"intercepts", floats(scores)},
                          {"post_transform", one_of({"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"})}};
    DifferentialTest test(1);
    const ValueId x = test.feed({between(1, 300), features}, -50, 50);
    if (coin()) {
      attributes["targets"] = scores;
      ASSERT_TRUE(test.agrees(test.node("ai.onnx.ml.LinearRegressor", {x}, attributes), 1e-6)) << round;
      continue;
    }
    attributes["classlabels_ints"] = several(std::max<int64_t>(scores, 2), -99, 99);
    const std::vector results = test.node_with_outputs(2, "ai.onnx.ml.LinearClassifier", {x}, attributes);
    test.output(results[0]);
    ASSERT_TRUE(test.agrees(results[1], 1e-6)) << round;
  }
}

TEST_F(OneDnnLayers, NormalizationReadsAndWritesHalves) {
  for (int round = 0; round < 20; ++round) {
    const ElementType type = coin() ? ElementType::Float16 : ElementType::BFloat16;
    const auto halves = [&](const Shape& shape) {
      return tensor(type, shape, widen<double>(random(shape, round)));
    };
    const int64_t columns = between(2, 900);
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node(one_of({"LayerNormalization", "RMSNormalization"}),
                  {test.feed(halves({between(1, 40), columns})), test.constant(halves({columns}))}),
        type == ElementType::Float16 ? 1e-3 : 8e-3))
        << round;
    EXPECT_EQ(test.steps().size(), 1);
  }
}

TEST_F(OneDnnLayers, GatesAndScalersArePostOps) {
  DifferentialTest test(1);
  ValueId x =
      test.node("ImageScaler", {image(test, {2, 3, 5, 19})}, {{"scale", 0.3F}, {"bias", Floats{1, -2, 3}}});
  x = test.node("Mean", {x, test.feed({2, 3, 5, 19}), test.feed({2, 3, 5, 19})});
  x = test.node("com.microsoft.ScaledSiLU", {x}, {{"alpha", 1.7F}});
  EXPECT_TRUE(test.agrees(
      test.node("com.microsoft.GatedAdd", {test.feed({2, 3, 5, 19}), x, test.feed({2, 3, 5, 1})})));
}

TEST_F(OneDnnLayers, WeightsSharedWithAConvolution) {
  DifferentialTest test;
  const ValueId w = test.weights({16, 16, 3, 3, 3});
  const ValueId code = test.node("Conv", {test.feed({1, 16, 5, 5, 5}), w});
  EXPECT_TRUE(test.agrees(test.node("ConvTranspose", {code, w})));
}

TEST_F(OneDnnLayers, GroupAndInstanceNormalization) {
  for (int round = 0; round < 60; ++round) {
    const int64_t groups = between(1, 7);
    const int64_t channels = groups * between(1, 9);
    const int64_t rank = between(1, 2);
    DifferentialTest test;
    const ValueId x =
        image(test, joined({between(1, 2), channels}, several(rank, 3, round % 3 == 0 ? 60 : 9)));
    const std::vector inputs{x, test.weights({channels}), test.feed({channels})};
    const char* op = coin() ? "GroupNormalization" : "InstanceNormalization";
    const ValueId y = test.node(op, inputs, *op == 'G' ? Attributes{{"num_groups", groups}} : Attributes{});
    ASSERT_TRUE(test.agrees(coin() ? y : test.node("Relu", {y}))) << round;
    EXPECT_EQ(test.kernel_of(op), "group_norm");
  }
}

TEST_F(OneDnnLayers, GroupNormalizationAsPyTorchWritesItWithALargeMean) {
  for (const double scale : {1, 2}) {
    const Shape shape{2, 6, 31, 33};
    DifferentialTest test;
    const ValueId x = test.node("Add", {test.channels_last(shape), test.number(1000)});
    const ValueId grouped = test.node("Reshape", {x, test.constant(ints({0, 2, -1}))});
    const ValueId y = test.node("InstanceNormalization", {grouped, test.constant(f32({2}, {1, scale})),
                                                          test.constant(f32({2}, {0, 0}))});
    ASSERT_TRUE(test.agrees(test.node("Reshape", {y, test.constant(ints(shape))}), 2e-4));
    EXPECT_EQ(test.step_of("InstanceNormalization").operators.size(), scale == 1 ? 3 : 1);
  }
}

TEST_F(OneDnnLayers, NormalizedRowsDoNotFeelTheRoundingOfALargeMean) {
  DifferentialTest test;
  const ValueId x = test.feed({3, 4, 50}, 9999.9F, 10000.1F);
  test.output(test.node("LayerNormalization", {x, test.weights({50})}));
  EXPECT_TRUE(test.agrees(test.node("InstanceNormalization", {x, test.weights({4}), test.weights({4})})));
}

TEST_F(OneDnnLayers, Recurrent) {
  for (int round = 0; round < 120; ++round) {
    const auto [op, gates] =
        std::array{std::pair{"RNN", 1}, std::pair{"GRU", 3}, std::pair{"LSTM", 4}}[round % 3];
    const std::string direction = one_of({"forward", "reverse", "bidirectional"});
    const int64_t directions = direction == "bidirectional" ? 2 : 1;
    const int64_t steps = between(1, 7), batch = between(1, 9), features = between(1, 21);
    const int64_t hidden = round % 7 == 0 ? between(130, 200) : between(1, 35);
    const bool batch_first = coin();
    const Shape state = batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
    const std::vector<int64_t> lengths = several(batch, coin() ? 0 : steps - 1, steps);

    DifferentialTest test;
    std::vector inputs{
        test.feed(batch_first ? Shape{batch, steps, features} : Shape{steps, batch, features}),
        test.weights({directions, gates * hidden, features}),
        test.weights({directions, gates * hidden, hidden}, -0.1F, 0.1F),
        coin() ? test.weights({directions, 2 * hidden * gates}) : kAbsent,
        coin() ? test.feed(tensor(ElementType::Int32, {batch}, {lengths.begin(), lengths.end()})) : kAbsent,
        coin() ? test.feed(state) : kAbsent};
    if (gates == 4 && coin()) inputs.push_back(test.feed(state));
    Attributes attributes{{"hidden_size", hidden}, {"direction", direction}, {"layout", batch_first ? 1 : 0}};
    if (gates == 3) attributes["linear_before_reset"] = between(0, 1);
    if (round % 4 == 0) attributes["clip"] = 0.7F;
    if (round % 5 == 0)
      attributes["activations"] =
          Strings(directions * (gates == 1 ? 1 : gates - 1), gates == 1 ? "Relu" : "HardSigmoid");
    const auto outputs = test.node_with_outputs(gates == 4 ? 3 : 2, op, inputs, attributes);
    for (const ValueId output : std::span(outputs).subspan(1)) test.output(output);
    ASSERT_TRUE(test.agrees(outputs[0])) << round;
    EXPECT_EQ(test.kernel_of(op), "recurrent");
  }
}

TEST_F(OneDnnLayers, ARecurrentLayerRefusesALengthBeyondItsInput) {
  const Tensor lengths = tensor(ElementType::Int32, {1}, {3});
  GraphBuilder builder;
  const ValueId w = builder.constant(ramp({1, 2, 2}));
  builder.output(builder.node(
      "RNN", {builder.constant(ramp({2, 1, 2})), w, w, kAbsent, builder.input_like("lengths", lengths)},
      {{"hidden_size", 2}}));
  EXPECT_TRUE(fails_with("length is 3", [&] { run(builder, {lengths}, Backend::OneDnn); }));
}

TEST_F(OneDnnLayers, ProductsWithAVector) {
  for (int round = 0; round < 30; ++round) {
    const int64_t depth = between(1, 70);
    const Shape batch = several(between(0, 2), 1, 5);
    DifferentialTest test;
    const ValueId vector = coin() ? test.feed({depth}) : test.weights({depth});
    const std::vector inputs = coin()
                                   ? std::vector{test.feed(joined(batch, {depth})), vector}
                                   : std::vector{vector, test.feed(joined(batch, {depth, between(1, 40)}))};
    ASSERT_TRUE(test.agrees(test.node("MatMul", inputs))) << round;
    EXPECT_TRUE(test.step_of("MatMul").backend == "onednn" || !has_fast_primitives());
  }
}

// Each element on its own scale, which `DifferentialTest::agrees` does not check.
testing::AssertionResult is_accurate(const char* op, const Tensor& x, std::optional<double> exponent = {}) {
  GraphBuilder builder;
  std::vector inputs{builder.input_like("x", x)};
  if (exponent) inputs.push_back(builder.constant(f32({}, {*exponent})));
  builder.output(builder.node(op, inputs));
  const bool has_roots = op == std::string_view("Sin") || op == std::string_view("Cos");
  return close(run(builder, {x}, Backend::OneDnn)[0], run(builder, {x})[0], 1e-5, has_roots ? 2e-7 : 1e-35);
}

TEST_F(OneDnnLayers, FunctionsAreAccurateAndKeepInfinities) {
  const Tensor special = f32({15}, {0, -0.0, INFINITY, -INFINITY, NAN, 1e-40, 1.0001, -20, 100, -100, 3e38,
                                    -3e38, 1e9, -0.5, 8388609});
  for (const Tensor& x :
       {special, random({1001}, 1, -30, 30), random({1001}, 2, 0, 2), random({1001}, 3, -9e3, 9e3)}) {
    for (const char* op : {"Exp", "Tanh", "Log", "Softplus", "Mish", "Sin", "Cos", "Floor", "Ceil", "Round",
                           "Asin", "Acos", "Atan", "Softsign", "Celu", "Selu", "ThresholdedRelu"})
      EXPECT_TRUE(is_accurate(op, x)) << op;
    for (const double exponent : {0.5, -0.5, -1.0, 0.0, 1.7, -2.0, 5.0, 1.0 * INFINITY})
      EXPECT_TRUE(is_accurate("Pow", x, exponent)) << exponent;
  }
}

TEST_F(OneDnnLayers, FunctionsJoinTheChain) {
  DifferentialTest test;
  ValueId x = test.node("MatMul", {test.feed({5, 7}), test.weights({7, 19})});
  for (const char* op : {"Mish", "Softplus", "Log", "Sin", "Cos"}) x = test.node(op, {x});
  ASSERT_TRUE(test.agrees(test.node("Pow", {x, test.number(0.5)})));
  EXPECT_EQ(test.steps().size(), 1);
}

}  // namespace
}  // namespace sardonyx::test
