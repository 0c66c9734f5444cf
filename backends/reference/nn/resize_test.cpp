// Resize, and the other operators that sample an image: GridSample, AffineGrid and those for detection.
#include <cmath>
#include <complex>
#include <limits>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr const char* kTransform = "coordinate_transformation_mode";

Value by_sizes(const Attributes& attributes, const Tensor& x, const Ints& sizes) {
  return Op("Resize", attributes)(x, Value(), Value(), ints(sizes));
}

Value by_scales(const Attributes& attributes, const Tensor& x, const std::vector<double>& scales) {
  return Op("Resize", attributes)(x, Value(), f32({std::ssize(scales)}, scales));
}

TEST(Resize, BreaksEveryTieExactly) {
  for (int64_t from = 1; from <= 30; ++from) {
    for (int64_t to = 1; to <= 12; ++to) {
      std::vector<double> up, down;
      for (int64_t i = 0; i < to; ++i) {
        up.push_back(static_cast<double>(ceil_div((2 * i + 1) * from + 1, 2 * to)));
        down.push_back(static_cast<double>(ceil_div((2 * i + 1) * from, 2 * to)));
      }
      EXPECT_TRUE(
          close(by_sizes({{"nearest_mode", "round_prefer_ceil"}}, ramp({from}), {to}), f32({to}, up)));
      EXPECT_TRUE(close(by_sizes({}, ramp({from}), {to}), f32({to}, down)));
    }
  }
}

TEST(Resize, PytorchSamplesTheFirstElementForALengthOfOne) {
  const Attributes attributes{{"mode", "cubic"}, {kTransform, "pytorch_half_pixel"}};
  EXPECT_TRUE(close(by_sizes(attributes, ramp({4, 4}), {1, 1}), f32({1, 1}, {1})));
}

TEST(Resize, OldVersionsAreAsymmetric) {
  const Tensor x = ramp({1, 1, 1, 2}), doubled = f32({1, 1, 1, 4}, {1, 1.5, 2, 2});
  const Attributes first{{"mode", "bilinear"}, {"height_scale", 1.0F}, {"width_scale", 2.0F}};
  EXPECT_TRUE(close(Op("Upsample", first).opset(1)(x), doubled));
  EXPECT_TRUE(
      close(Op("Upsample", {{"mode", "linear"}, {"scales", Floats{1, 1, 1, 2}}}).opset(7)(x), doubled));
  EXPECT_TRUE(close(Op("Resize").opset(10)(ramp({4}), f32({1}, {0.6})), f32({2}, {1, 3})));
  EXPECT_TRUE(
      close(Op("Resize").opset(11)(ramp({1}), f32({0}, {}), f32({0}, {}), ints({2})), f32({2}, {1, 1})));
}

TEST(Resize, NearestMovesAnyTypeExactly) {
  constexpr int64_t kOdd = (int64_t{1} << 60) + 1;
  EXPECT_TRUE(close(by_scales({}, ints({kOdd}), {2}), ints({kOdd, kOdd})));
  const Op crop("Resize", {{kTransform, "tf_crop_and_resize"}});
  EXPECT_TRUE(close(crop(strings({2}, {"a", "b"}), f32({2}, {0, 2}), Value(), ints({3})),
                    strings({3}, {"a", "b", ""})));
}

TEST(Resize, InterpolatesIntegersAndComplexNumbers) {
  EXPECT_TRUE(close(by_scales({{"mode", "cubic"}}, tensor(UInt8, {2}, {0, 255}), {2}),
                    tensor(UInt8, {4}, {0, 58, 197, 255})));
  using Complexes = std::vector<std::complex<float>>;
  EXPECT_TRUE(close(by_sizes({{"mode", "linear"}}, Tensor({2}, Complexes{{0, 2}, {4, 4}}), {1}),
                    Tensor({1}, Complexes{{2, 3}})));
}

TEST(Resize, KeepsAnInfinityFromNeighboursOfNoWeight) {
  const Attributes attributes{{"mode", "linear"}, {kTransform, "align_corners"}};
  EXPECT_TRUE(
      close(by_sizes(attributes, f32({2}, {1, kInfinity}), {3}), f32({3}, {1, kInfinity, kInfinity})));
}

TEST(Resize, SizesItsOutput) {
  EXPECT_EQ(by_scales({}, ramp({10}), {0.7}).shape(), Shape{7});
  EXPECT_EQ(by_scales({}, ramp({0, 3}), {1, 2}).shape(), (Shape{0, 6}));
  EXPECT_EQ(by_scales({}, ramp({1, 5, 5, 3}), {1, 6, 2, 1}).shape(), (Shape{1, 30, 10, 3}));
  EXPECT_EQ(by_sizes({}, ramp({1, 5, 5, 3}), {2, 10, 10, 3}).shape(), (Shape{2, 10, 10, 3}));
}

TEST(Resize, RefusesBadTargets) {
  EXPECT_TRUE(fails_with("must be positive", [] { by_scales({}, ramp({2}), {0}); }));
  EXPECT_TRUE(fails_with("must be positive", [] { by_scales({}, ramp({2}), {NAN}); }));
  EXPECT_TRUE(fails_with("cannot be negative", [] { by_sizes({}, ramp({2}), {-1}); }));
  EXPECT_TRUE(fails_with("nothing to interpolate", [] { by_sizes({}, ramp({0}), {2}); }));
  EXPECT_TRUE(fails_with("exactly one", [] { Op("Resize")(ramp({2}), Value(), f32({1}, {2}), ints({4})); }));
  EXPECT_TRUE(
      fails_with("needs a roi", [] { by_sizes({{kTransform, "tf_crop_and_resize"}}, ramp({2}), {2}); }));
}

TEST(Resize, ScalesSymbolicSizesInBothDirections) {
  GraphBuilder builder;
  const ValueId scales = builder.constant(f32({3}, {1, 2, 0.5}));
  const ValueId x = builder.input("x", Float32, {"n", "h", "w"}),
                z = builder.input("z", Float32, {"?", "?", 8});
  const ValueId y = builder.node("Resize", {x, kAbsent, scales}),
                fixed = builder.node("Resize", {z, kAbsent, scales});
  builder.output(y);
  builder.output(fixed);
  builder.declare(fixed, Float32, {3, 10, 4});
  EXPECT_EQ(inferred(builder, y), "[n, 2*h, w//2]");
  EXPECT_EQ(inferred(builder, z), "[3, 5, 8]");
}

TEST(Resize, TakesSymbolicSizesFromAShape) {
  GraphBuilder builder;
  const ValueId sizes = builder.node("Shape", {builder.input("like", Float32, {"h", "w"})});
  const ValueId x = builder.input("x", Float32, {"n", 7, 7});
  const ValueId y = builder.node("Resize", {x, kAbsent, kAbsent, sizes}, {{"axes", Ints{-1, 1}}});
  builder.output(y);
  EXPECT_EQ(inferred(builder, y), "[n, w, h]");
}

TEST(GridSample, SurvivesPointsAtAnyDistance) {
  const Tensor x = ramp({1, 1, 3}), grid = f32({1, 4, 1}, {-1e30, kInfinity, NAN, 0});
  EXPECT_TRUE(close(Op("GridSample")(x, grid), f32({1, 1, 4}, {0, 0, NAN, 2})));
  EXPECT_TRUE(close(Op("GridSample", {{"padding_mode", "border"}})(x, grid), f32({1, 1, 4}, {1, 3, NAN, 2})));
  const Op mirrored("GridSample", {{"padding_mode", "reflection"}, {"align_corners", 1}});
  EXPECT_TRUE(close(mirrored(x, f32({1, 1, 1}, {-3.5})), f32({1, 1, 1}, {2.5})));
  EXPECT_TRUE(fails_with("no border", [&] { mirrored(ramp({1, 1, 0}), grid); }));
}

TEST(GridSample, FindsNothingInAnEmptyImageOfManyAxes) {
  Shape image(50, 2), grid(50, 1);
  image[0] = image[1] = 1;
  image.back() = 0;
  const Tensor zero(Float32, grid);
  grid.back() = 48;
  EXPECT_TRUE(close(Op("GridSample")(ramp(image), Tensor(Float32, grid)), zero));
}

TEST(GridSample, NearestTakesStrings) {
  const Value y =
      Op("GridSample", {{"mode", "nearest"}})(strings({1, 1, 2}, {"a", "b"}), f32({1, 2, 1}, {0.5, 9}));
  EXPECT_TRUE(close(y, strings({1, 1, 2}, {"b", ""})));
}

TEST(GridSample, ReproducesAnImageThroughAnIdentityGrid) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"n", 2, "h", "w"});
  const ValueId theta = builder.constant(f32({1, 2, 3}, {1, 0, 0, 0, 1, 0}));
  const ValueId y =
      builder.node("GridSample", {x, builder.node("AffineGrid", {theta, builder.node("Shape", {x})})});
  builder.output(y);
  EXPECT_EQ(inferred(builder, y), "[1, 2, h, w]");
  EXPECT_TRUE(close(run(builder, {ramp({1, 2, 3, 5})})[0], ramp({1, 2, 3, 5})));
}

TEST(Detection, MaxRoiPoolIncludesBothCornersAndGivesZeroOutside) {
  const Value y = Op("MaxRoiPool", {{"pooled_shape", Ints{1, 2}}})(
      ramp({1, 1, 3, 4}), f32({2, 5}, {0, 0, 0, 2, 1, 0, 8, 8, 9, 9}));
  EXPECT_TRUE(close(y, f32({2, 1, 1, 2}, {6, 7, 0, 0})));
}

TEST(Detection, RoiAlignShiftsByHalfAPixelFromOpset16) {
  const Tensor x = ramp({1, 1, 3, 3}), roi = f32({1, 4}, {0, 0, 2, 2});
  EXPECT_TRUE(close(Op("RoiAlign").opset(10)(x, roi, ints({0})), f32({1, 1, 1, 1}, {5})));
  EXPECT_TRUE(close(Op("RoiAlign").opset(16)(x, roi, ints({0})), f32({1, 1, 1, 1}, {3})));
}

TEST(Detection, RoiAlignTakesAFineGridOfSamples) {
  const Tensor roi = f32({1, 4}, {0.5, 0.5, 1.5, 1.5});
  const auto align = [&](const char* mode, const Tensor& x) {
    return Op("RoiAlign", {{"sampling_ratio", 1'000'000}, {"mode", mode}})(x, roi, ints({0}));
  };
  EXPECT_TRUE(close(align("avg", ramp({1, 1, 2, 2})), f32({1, 1, 1, 1}, {2.5})));
  EXPECT_TRUE(close(align("max", ramp({1, 1, 2, 2})), f32({1, 1, 1, 1}, {4})));
  EXPECT_TRUE(close(align("max", f32({1, 1, 2, 2}, {-1, -2, -3, -4})), f32({1, 1, 1, 1}, {0})));
}

TEST(Detection, MaxRoiPoolSkipsTheRowsOfAnEmptyImage) {
  const Op pool("MaxRoiPool", {{"pooled_shape", Ints{1, 1}}});
  EXPECT_TRUE(close(pool(ramp({1, 1, int64_t{1} << 60, 0}), f32({1, 5}, {0, 0, 0, 1, 1e30})),
                    f32({1, 1, 1, 1}, {0})));
}

TEST(Detection, RefusesBadRegions) {
  const auto align = [](double corner, int64_t image) {
    Op("RoiAlign")(ramp({1, 1, 2, 2}), f32({1, 4}, {0, 0, corner, 1}), ints({image}));
  };
  EXPECT_TRUE(fails_with("in image 1", [&] { align(1, 1); }));
  EXPECT_TRUE(fails_with("must be finite", [&] { align(NAN, 0); }));
  EXPECT_TRUE(fails_with("too many samples", [&] { align(1e30, 0); }));
}

TEST(Detection, SuppressionKeepsTheFirstOfEqualScoresAndSkipsNan) {
  const Tensor boxes = f32({1, 3, 4}, {5, 5, 6, 6, 0, 0, 1, 1, 0, 0, 1, 1}),
               scores = f32({1, 1, 3}, {NAN, -1, -1});
  EXPECT_TRUE(close(Op("NonMaxSuppression")(boxes, scores, ints({9})), i64({1, 3}, {0, 0, 1})));
  EXPECT_TRUE(close(Op("NonMaxSuppression")(boxes, scores), i64({0, 3}, {})));
  EXPECT_TRUE(close(Op("NonMaxSuppression")(ramp({1, 0, 4}), ramp({1, 2, 0}), ints({9})), i64({0, 3}, {})));
}

}  // namespace
}  // namespace sardonyx::test
