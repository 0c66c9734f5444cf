// Convolutions and poolings.
#include "ops/nn/window.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Window, ResolvesSamePaddingToEitherSide) {
  ops::WindowAttributes window{.strides = {2}, .dilations = {3}, .auto_pad = ops::AutoPad::SameUpper};
  const ops::Window upper = ops::resolve_window(window, Shape{5}, Shape{2});
  EXPECT_EQ(upper.output, Shape{3});
  EXPECT_EQ(upper.pads_begin, Shape{1});
  EXPECT_EQ(upper.pads_end, Shape{2});
  window.auto_pad = ops::AutoPad::SameLower;
  EXPECT_EQ(ops::resolve_window(window, Shape{5}, Shape{2}).pads_begin, Shape{2});
}

TEST(Window, KeepsTheOverhangApartFromThePadding) {
  const ops::Window window =
      ops::resolve_window({.strides = {2}, .pads = {1, 1}, .ceil_mode = true}, Shape{6}, Shape{3});
  EXPECT_EQ(window.output, Shape{4});
  EXPECT_EQ(window.pads_end, Shape{1});
  EXPECT_EQ(window.overhang, Shape{1});
}

TEST(Window, TakesOutputPaddingOffTheEnd) {
  const ops::Window window =
      ops::resolve_window({.strides = {2}, .transposed = true, .output_padding = {1}}, Shape{3}, Shape{3});
  EXPECT_EQ(window.output, Shape{8});
  EXPECT_EQ(window.pads_end, Shape{-1});
}

TEST(Window, RefusesBadAttributes) {
  const auto conv = [](const Attributes& attributes) {
    Op("Conv", attributes)(ramp({1, 2, 4}), ramp({2, 2, 3}));
  };
  EXPECT_TRUE(fails_with("strides", [&] { conv({{"strides", Ints{0}}}); }));
  EXPECT_TRUE(fails_with("pads", [&] { conv({{"pads", Ints{1}}}); }));
  EXPECT_TRUE(fails_with("pads", [&] { conv({{"pads", Ints{-1, 0}}}); }));
  EXPECT_TRUE(fails_with("dilations", [&] { conv({{"dilations", Ints{int64_t{1} << 62}}}); }));
  EXPECT_TRUE(fails_with("must fit", [&] { conv({{"dilations", Ints{2}}}); }));
  EXPECT_TRUE(fails_with("kernel_shape", [&] { conv({{"kernel_shape", Ints{2}}}); }));
  EXPECT_TRUE(fails_with("group", [&] { conv({{"group", 0}}); }));
  EXPECT_TRUE(fails_with("channels", [&] { conv({{"group", 2}}); }));
  EXPECT_TRUE(fails_with("kernel_shape", [] { Op("MaxPool")(ramp({1, 1, 4})); }));
}

TEST(Convolution, FixesTheRankAndChannelsOfItsInput) {
  GraphBuilder builder;
  const ValueId x = builder.input({.name = "x"});
  builder.output(builder.node("Conv", {x, builder.constant(ramp({4, 3, 1, 1}))}, {{"group", 2}}));
  const std::string shape = inferred(builder, x);
  EXPECT_EQ(std::ranges::count(shape, ','), 3) << shape;
  EXPECT_NE(shape.find(", 6, "), std::string::npos) << shape;
}

TEST(Convolution, SizesItsOutputSymbolically) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"n", 3, "h", "w"});
  const ValueId y = builder.node("Conv", {x, builder.constant(ramp({8, 3, 3, 3}))},
                                 {{"strides", Ints{2, 1}}, {"pads", Ints{1, 1, 1, 1}}});
  builder.output(y);
  EXPECT_EQ(inferred(builder, y), "[n, 8, (h+1)//2, w]");
}

TEST(Convolution, InfersItsInputOnlyWhereTheStrideIsOne) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"?", "?", "h", "?"});
  const ValueId y =
      builder.node("Conv", {x, builder.constant(ramp({8, 3, 3, 3}))}, {{"strides", Ints{2, 1}}});
  builder.declare(y, Float32, {2, 8, 4, 4});
  builder.output(y);
  EXPECT_EQ(inferred(builder, x), "[2, 3, h, 6]");
}

TEST(Convolution, SlidesAlongFourAxes) {
  const Op conv("Conv", {{"pads", Ints{1, 0, 0, 0, 0, 0, 0, 0}}});
  EXPECT_TRUE(close(conv(ramp({1, 1, 2, 1, 1, 2}), f32({1, 1, 2, 1, 1, 1}, {10, 1})),
                    f32({1, 1, 2, 1, 1, 2}, {1, 2, 13, 24})));
}

TEST(Convolution, ReadsLongStridedRows) {
  std::vector<double> expected(700);
  for (int i = 0; i < 700; ++i) expected[i] = 6 * i + 3;
  EXPECT_TRUE(close(Op("Conv", {{"strides", Ints{3}}})(ramp({1, 1, 2100}), f32({1, 1, 2}, {1, 1})),
                    f32({1, 1, 700}, expected)));
}

TEST(Convolution, GivesTheBiasWithoutInputChannels) {
  const Tensor bias = f32({1}, {7});
  EXPECT_TRUE(close(Op("Conv")(ramp({1, 0, 2}), ramp({1, 0, 1}), bias), f32({1, 1, 2}, {7, 7})));
  EXPECT_TRUE(close(Op("ConvTranspose")(ramp({1, 0, 2}), ramp({0, 1, 1}), bias), f32({1, 1, 2}, {7, 7})));
  EXPECT_TRUE(close(Op("Conv")(ramp({0, 1, 3}), ramp({1, 1, 2})), f32({0, 1, 2}, {})));
}

TEST(Convolution, SpendsNothingOnWhatEmptyTensorsClaim) {
  const Op spread("ConvTranspose", {{"output_shape", Ints{1}}});
  EXPECT_TRUE(close(spread(ramp({1, 0, 1}), ramp({0, 1, int64_t{1} << 50})), f32({1, 1, 1}, {0})));

  constexpr int kAxes = 48;
  const Shape ones(kAxes + 2, 1);
  Shape image = ones, offsets = ones;
  std::fill(image.begin() + 2, image.end(), 2);
  image.back() = 0;
  offsets[1] = kAxes;
  Ints pads(2 * kAxes, 0);
  pads.back() = 1;
  const Op deformed("DeformConv", {{"strides", Ints(kAxes, 2)}, {"pads", pads}});
  EXPECT_TRUE(close(deformed(ramp(image), ramp(ones), f32(offsets, std::vector<double>(kAxes, 0.5))),
                    f32(ones, {0})));
}

TEST(Convolution, TransposedCutsTheOddCellFromTheBeginning) {
  const auto sized = [](int64_t size) {
    return Op("ConvTranspose", {{"strides", Ints{2}}, {"output_shape", Ints{size}}})(f32({1, 1, 2}, {1, 10}),
                                                                                     ramp({1, 1, 3}));
  };
  EXPECT_TRUE(close(sized(4), f32({1, 1, 4}, {2, 13, 20, 30})));
  EXPECT_TRUE(close(sized(6), f32({1, 1, 6}, {1, 2, 13, 20, 30, 0})));
}

TEST(Convolution, IntegerPadsWithTheZeroPoint) {
  const Value y = Op("ConvInteger", {{"pads", Ints{1, 0}}})(
      tensor(UInt8, {1, 1, 1}, {255}), tensor(Int8, {2, 1, 2}, {5, -128, 5, 127}), tensor(UInt8, {}, {55}),
      tensor(Int8, {2}, {127, -128}));
  EXPECT_TRUE(close(y, tensor(Int32, {1, 2, 1}, {-51000, 51000})));
}

TEST(Convolution, DeformedInterpolatesAlongOneAxis) {
  const Tensor offsets = f32({1, 1, 4}, {-0.5, 0.25, 1e30, 0.5});
  EXPECT_TRUE(
      close(Op("DeformConv")(ramp({1, 1, 4}), f32({1, 1, 1}, {2}), offsets), f32({1, 1, 4}, {1, 4.5, 0, 4})));
  EXPECT_TRUE(
      fails_with("offsets", [] { Op("DeformConv")(ramp({1, 1, 4}), ramp({1, 1, 1}), ramp({1, 2, 4})); }));
}

TEST(Convolution, Col2ImAddsOverlapsExactly) {
  const int64_t big = (int64_t{1} << 60) + 1;
  const Op fold("Col2Im");
  EXPECT_TRUE(close(fold(i64({1, 2, 2}, {1, big, 2, 4}), ints({1, 3}), ints({1, 2})),
                    i64({1, 1, 1, 3}, {1, big + 2, 4})));
  using Complex = std::vector<std::complex<float>>;
  EXPECT_TRUE(
      close(fold(Tensor({1, 2, 2}, Complex{{1, 2}, {3, 4}, {5, 6}, {7, 8}}), ints({1, 3}), ints({1, 2})),
            Tensor({1, 1, 1, 3}, Complex{{1, 2}, {8, 10}, {7, 8}})));
  EXPECT_TRUE(fails_with("column for each", [&] { fold(ramp({1, 2, 3}), ints({1, 3}), ints({1, 2})); }));
  EXPECT_TRUE(fails_with("must not be empty", [&] { fold(ramp({1, 2, 3}), ints({1, 3}), ints({1, 0})); }));
  EXPECT_TRUE(
      fails_with("one block per channel", [&] { fold(ramp({1, 3, 2}), ints({1, 3}), ints({1, 2})); }));
}

TEST(Convolution, CausalKeepsItsStateOverAnEmptyStep) {
  const std::vector<Value> y =
      Op("CausalConvWithState").run({ramp({1, 1, 0}), ramp({1, 1, 3}), Value(), ramp({1, 1, 2})}, 2);
  EXPECT_TRUE(close(y[1], ramp({1, 1, 2})));
}

TEST(Pooling, CeilModeAddsNoWindowOfPaddingAlone) {
  const Op pool("MaxPool",
                {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}, {"pads", Ints{1, 1}}, {"ceil_mode", 1}});
  EXPECT_TRUE(close(pool(ramp({1, 1, 5})), f32({1, 1, 3}, {1, 3, 5})));
}

TEST(Pooling, AverageCountsPaddingButNotOverhang) {
  const Op pool("AveragePool", {{"kernel_shape", Ints{3}},
                                {"strides", Ints{2}},
                                {"pads", Ints{1, 1}},
                                {"ceil_mode", 1},
                                {"count_include_pad", 1}});
  EXPECT_TRUE(close(pool(ramp({1, 1, 6})), f32({1, 1, 4}, {1, 3, 5, 3})));
}

TEST(Pooling, MaxKeepsInfinityAndNan) {
  const Tensor x = f32({1, 2, 2}, {-kInfinity, -kInfinity, 1, NAN});
  const std::vector<Value> y = Op("MaxPool", {{"kernel_shape", Ints{2}}}).run({x}, 2);
  EXPECT_TRUE(close(y[0], f32({1, 2, 1}, {-kInfinity, NAN})));
  EXPECT_TRUE(close(y[1], i64({1, 2, 1}, {0, 3})));
}

TEST(Pooling, ColumnMajorIndicesTurnOnlyTheSpatialAxes) {
  const Tensor x = f32({1, 2, 2, 3}, {0, 9, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0});
  const Op pool("MaxPool", {{"kernel_shape", Ints{2, 3}}, {"storage_order", 1}});
  EXPECT_TRUE(close(pool.run({x}, 2)[1], i64({1, 2, 1, 1}, {2, 7})));
}

TEST(Pooling, VisitsOnlyTheCellsThatExist) {
  const int64_t huge = 2'000'000'000;
  const Op pool("AveragePool", {{"kernel_shape", Ints{huge, huge}}, {"auto_pad", "SAME_UPPER"}});
  EXPECT_TRUE(close(pool(ramp({1, 1, 1, 2})), f32({1, 1, 1, 2}, {1.5, 1.5})));
}

TEST(Pooling, LpTakesFractionalAndHighPowers) {
  EXPECT_TRUE(
      close(Op("GlobalLpPool", {{"p", 0.5F}}).opset(1)(f32({1, 1, 2}, {-4, 9})), f32({1, 1, 1}, {25})));
  EXPECT_TRUE(close(Op("GlobalLpPool", {{"p", 1000}})(f32({1, 1, 2}, {-40, 9})), f32({1, 1, 1}, {40})));
}

TEST(Pooling, GlobalOfAnEmptyPlane) {
  EXPECT_TRUE(close(Op("GlobalMaxPool")(ramp({1, 1, 0})), f32({1, 1, 1}, {-kInfinity})));
  EXPECT_TRUE(close(Op("GlobalAveragePool")(ramp({1, 1, int64_t{1} << 50, 0})), f32({1, 1, 1, 1}, {NAN})));
}

TEST(Pooling, UnpoolChecksItsIndices) {
  const Op unpool("MaxUnpool", {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}});
  EXPECT_TRUE(close(unpool(ramp({1, 2, 2}), i64({1, 2, 2}, {1, 2, 3, 5}), ints({1, 2, 3})),
                    f32({1, 2, 3}, {0, 1, 2, 3, 0, 4})));
  EXPECT_TRUE(fails_with("index 2", [&] { unpool(ramp({1, 1, 1}), i64({1, 1, 1}, {2})); }));
  EXPECT_TRUE(fails_with("index -1", [&] { unpool(ramp({1, 1, 1}), i64({1, 1, 1}, {-1})); }));
}

}  // namespace
}  // namespace sardonyx::test
