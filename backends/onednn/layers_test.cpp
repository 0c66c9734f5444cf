// Transposed convolutions, group normalisation, recurrent layers and the rarer functions, on seeded odd
// sizes.
#include <cmath>

#include "backends/onednn/seeded_test_support.h"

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
    for (const char* op : {"Log", "Softplus", "Mish", "Sin", "Cos", "Floor", "Ceil"})
      EXPECT_TRUE(is_accurate(op, x)) << op;
    for (const double exponent : {0.5, -0.5, -1.0}) EXPECT_TRUE(is_accurate("Pow", x, exponent)) << exponent;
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
