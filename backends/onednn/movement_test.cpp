// The kernels that move or resample elements, on seeded odd sizes and in both layouts.
#include <algorithm>
#include <cmath>

#include "backends/onednn/seeded_test_support.h"
#include "ops/extensions/nchwc.h"

namespace sardonyx::test {
namespace {

class OneDnnMovement : public SeededTest {
 protected:
  // Every fifth is large enough for several threads.
  Shape image_shape(int round, int64_t spatial_rank = 2) {
    if (round % 5 == 0) return joined({2, between(33, 41)}, several(spatial_rank, 27, 31));
    return joined({between(1, 3), between(1, 21)}, several(spatial_rank, 1, 7));
  }
};

TEST_F(OneDnnMovement, Concat) {
  for (int round = 0; round < 60; ++round) {
    Shape shape = image_shape(round, between(1, 2));
    const int64_t axis = between(0, std::ssize(shape) - 1);
    DifferentialTest test;
    std::vector parts{image(test, shape)};
    for (const int64_t size : several(between(0, 3), 0, 19)) {
      shape[axis] = size;
      parts.push_back(size == 0 || coin() ? test.weights(shape) : image(test, shape));
    }
    ASSERT_TRUE(test.agrees(test.node("Concat", parts, {{"axis", axis}}), 0)) << round;
    EXPECT_EQ(test.kernel_of("Concat"), "concat");
  }
}

TEST_F(OneDnnMovement, Split) {
  for (int round = 0; round < 60; ++round) {
    Shape shape = image_shape(round);
    const int64_t axis = between(0, 3);
    const Ints sizes = several(3, 1, 18);
    shape[axis] = sizes[0] + sizes[1] + sizes[2];
    DifferentialTest test;
    const auto parts = test.node_with_outputs(3, "Split", {image(test, shape), test.constant(ints(sizes))},
                                              {{"axis", axis - 4}});
    test.output(parts[0]);
    test.output(parts[1]);
    ASSERT_TRUE(test.agrees(parts[2], 0)) << round;
    EXPECT_EQ(test.kernel_of("Split"), "split");
  }
}

TEST_F(OneDnnMovement, Slice) {
  for (int round = 0; round < 80; ++round) {
    const Shape shape = image_shape(round);
    Ints starts, ends, axes, steps;
    for (int axis = 3; axis >= 0; --axis) {
      if (axis != round % 4 && coin()) continue;
      axes.push_back(axis);
      starts.push_back(between(-shape[axis], shape[axis] - 1));
      steps.push_back(coin() ? 1 : between(1, 3) * (coin() ? 1 : -1));
      ends.push_back(steps.back() > 0 ? INT64_MAX : INT64_MIN);
    }
    DifferentialTest test;
    std::vector inputs{image(test, shape)};
    for (const Ints& list : {starts, ends, axes, steps}) inputs.push_back(test.constant(ints(list)));
    ASSERT_TRUE(test.agrees(test.node("Slice", inputs), 0)) << round;
    EXPECT_EQ(test.kernel_of("Slice"), "slice");
  }
}

TEST_F(OneDnnMovement, DepthToSpaceAndBack) {
  for (int round = 0; round < 30; ++round) {
    const int64_t block = between(1, 3);
    Shape shape = image_shape(round);
    shape[1] *= block * block;
    DifferentialTest test;
    const ValueId wide = test.node("DepthToSpace", {image(test, shape)},
                                   {{"blocksize", block}, {"mode", one_of({"DCR", "CRD"})}});
    test.output(wide);
    ASSERT_TRUE(test.agrees(test.node("SpaceToDepth", {wide}, {{"blocksize", block}}), 0)) << round;
    EXPECT_EQ(test.kernel_of("DepthToSpace"), "depth_to_space");
    EXPECT_EQ(test.kernel_of("SpaceToDepth"), "space_to_depth");
  }
}

TEST_F(OneDnnMovement, ChannelShuffleAndALookAlike) {
  for (const Ints& order : {Ints{0, 2, 1, 3, 4}, Ints{0, 2, 1, 4, 3}}) {
    const Shape shape{2, 21, 5, 5};
    DifferentialTest test;
    const ValueId grouped =
        test.node("Reshape", {test.channels_last(shape), test.constant(ints({2, 3, 7, 5, 5}))});
    const ValueId swapped = test.node("Transpose", {grouped}, {{"perm", order}});
    ASSERT_TRUE(test.agrees(test.node("Reshape", {swapped, test.constant(ints(shape))}), 0));
    EXPECT_EQ(test.kernel_of("Transpose"), order[3] == 3 ? "channel_shuffle" : "transpose");
  }
}

TEST_F(OneDnnMovement, PixelsBecomeTokensWithoutACopy) {
  DifferentialTest test;
  const ValueId flat =
      test.node("Reshape", {test.channels_last({2, 7, 3, 5}), test.constant(ints({2, 7, 15}))});
  ASSERT_TRUE(test.agrees(test.node("Transpose", {flat}, {{"perm", Ints{0, 2, 1}}}), 0));
  EXPECT_EQ(test.kernel_of("Transpose"), "view");
  EXPECT_EQ(test.conversions(), 0);
}

TEST_F(OneDnnMovement, Pad) {
  for (int round = 0; round < 80; ++round) {
    const Shape shape = image_shape(round);
    Ints pads = several(8, 0, 4);
    if (coin()) pads[0] = pads[1] = pads[4] = pads[5] = 0;
    DifferentialTest test;
    const ValueId y = test.node("Pad", {image(test, shape), test.constant(ints(pads)), test.number(-2.5)},
                                {{"mode", one_of({"constant", "reflect", "edge", "wrap"})}});
    ASSERT_TRUE(test.agrees(maybe_scaled(test, y, shape[1] + pads[1] + pads[5], 2), 0)) << round;
    EXPECT_EQ(test.kernel_of("Pad"), "pad");
  }
}

TEST_F(OneDnnMovement, Resize) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rank = between(1, 2);
    const Shape shape = image_shape(round, rank);
    const Shape size = joined({shape[0], shape[1]}, several(rank, 1, round % 5 == 0 ? 50 : 15));
    const std::string mode = one_of({"nearest", "linear", "cubic"});
    const Attributes attributes{
        {"mode", mode},
        {"coordinate_transformation_mode",
         one_of({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"})},
        {"nearest_mode", one_of({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
        {"antialias", mode == "nearest" ? 0 : between(0, 1)},
        {"exclude_outside", between(0, 1)}};
    DifferentialTest test;
    const ValueId y =
        test.node("Resize", {image(test, shape), kAbsent, kAbsent, test.constant(ints(size))}, attributes);
    ASSERT_TRUE(test.agrees(coin() ? y : test.node("Add", {y, image(test, size)}))) << round;
    EXPECT_EQ(test.kernel_of("Resize"), mode == "nearest" ? "resize_nearest" : "interpolate");
  }
}

TEST_F(OneDnnMovement, NoTableIsMadeForAResultThatIsTooLarge) {
  for (const int64_t size : {int64_t{1} << 36, int64_t{1} << 50}) {
    for (const bool pads : {false, true}) {
      GraphBuilder builder;
      const Tensor x = ramp({3});
      const ValueId input = builder.input_like("x", x);
      builder.output(pads
                         ? builder.node("Pad", {input, builder.constant(ints({0, size}))})
                         : builder.node("Resize", {input, kAbsent, kAbsent, builder.constant(ints({size}))}));
      Session session =
          model_of(builder).compile({.backend = Backend::OneDnn}).session({.max_memory = 1 << 20});
      const std::vector<NamedValue> inputs{{"x", x}};
      EXPECT_TRUE(fails_with("limit", [&] { session.run(inputs); }));
    }
  }
}

TEST_F(OneDnnMovement, AColumnIsNotWidenedWholeToBecomeARow) {
  DifferentialTest test;
  test.allow_refusal("Resize");
  ASSERT_TRUE(test.agrees(
      test.node("Resize", {test.feed({300, 1}, 1, 2), kAbsent, kAbsent, test.constant(ints({1, 300}))},
                {{"mode", "linear"}, {"antialias", int64_t{1}}})));
  EXPECT_EQ(test.step_of("Resize").backend, "reference");
}

TEST_F(OneDnnMovement, UpsampleKeepsInfinities) {
  DifferentialTest test(9);
  const ValueId x = test.feed(f32({1, 1, 2, 3}, {1, INFINITY, 2, 3, 4, -INFINITY}));
  EXPECT_TRUE(
      test.agrees(test.node("Upsample", {x, test.constant(f32({4}, {1, 1, 2, 2.5}))}, {{"mode", "linear"}})));
  EXPECT_EQ(test.kernel_of("Upsample"), "interpolate");
}

TEST_F(OneDnnMovement, GatherFromActivations) {
  for (int round = 0; round < 60; ++round) {
    Shape shape = image_shape(round);
    ++shape[3];
    const bool is_constant = coin();
    const int64_t axis = between(0, is_constant ? 3 : 2);
    const Tensor indices = ints(several(between(1, 9), -shape[axis], shape[axis] - 1));
    DifferentialTest test;
    const ValueId x = image(test, shape);
    const ValueId chosen = is_constant ? test.constant(indices) : test.feed(indices);
    ASSERT_TRUE(test.agrees(test.node("Gather", {x, chosen}, {{"axis", axis}}), 0)) << round;
    EXPECT_EQ(test.kernel_of("Gather"), is_constant ? "gather" : "table_lookup");
  }
}

TEST_F(OneDnnMovement, Where) {
  for (int round = 0; round < 60; ++round) {
    const Shape shape{between(1, 3), round % 5 == 0 ? 301 : between(1, 9), between(1, 70)};
    DifferentialTest test;
    test.allow_refusal("Less");
    const auto operand = [&] {
      Shape stretched = shape;
      for (int64_t& size : stretched) size = between(0, 2) == 0 ? 1 : size;
      return test.feed(stretched);
    };
    const ValueId condition = test.node("Less", {operand(), test.number(0)});
    ASSERT_TRUE(test.agrees(test.node("Where", {condition, operand(), operand()}), 0)) << round;
    EXPECT_EQ(test.kernel_of("Where"), "select");
  }
}

TEST_F(OneDnnMovement, AnImageStaysChannelsLastThroughThemAll) {
  DifferentialTest test;
  const auto halves = test.node_with_outputs(2, "Split", {test.channels_last({1, 24, 5, 7})},
                                             {{"axis", 1}, {"num_outputs", 2}});
  ValueId x = test.node("Concat", {halves[1], halves[0]}, {{"axis", 1}});
  x = test.node("Pad", {x, test.constant(ints({0, 0, 1, 1, 0, 0, 1, 1}))}, {{"mode", "reflect"}});
  for (const char* mode : {"nearest", "linear"})
    x = test.node("Resize", {x, kAbsent, test.constant(f32({4}, {1, 1, 2, 2}))}, {{"mode", mode}});
  x = test.node("InstanceNormalization", {x, test.weights({24}), test.weights({24})});
  x = test.node("DepthToSpace", {x}, {{"blocksize", 2}});
  x = test.node("ConvTranspose", {x, test.weights({6, 5, 2, 2})}, {{"strides", Ints{2, 2}}});
  ASSERT_TRUE(test.agrees(test.node("Slice", {x, test.constant(ints({0, 1})), test.constant(ints({1, 4}))})));
  EXPECT_EQ(test.conversions(), 1);
}

TEST_F(OneDnnMovement, BlockedImages) {
  for (int round = 0; round < 30; ++round) {
    const Shape shape{between(1, 2), ops::nchwc_block() * between(1, 3), between(2, 9), between(2, 9)};
    DifferentialTest test(1);
    ValueId x = test.node("com.microsoft.nchwc.ReorderInput", {image(test, shape)});
    if (coin()) test.output(x);
    if (coin()) x = test.node("Relu", {x});
    if (coin()) x = test.node("com.microsoft.nchwc.MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}});
    x = test.node("com.microsoft.nchwc.ReorderOutput", {x}, {{"channels", shape[1]}});
    ASSERT_TRUE(test.agrees(coin() ? x : test.node("Abs", {x}), 0)) << round;
  }
}

TEST_F(OneDnnMovement, APoolingBetweenBlockedImagesReordersNothing) {
  const std::vector<std::pair<std::string, Attributes>> operators{
      {"MaxPool", {{"kernel_shape", Ints{3, 2}}, {"strides", Ints{2, 1}}, {"pads", Ints{1, 0, 1, 1}}}},
      {"AveragePool", {{"kernel_shape", Ints{2, 3}}, {"pads", Ints{0, 1, 1, 1}}}},
      {"GlobalMaxPool", {}},
      {"GlobalAveragePool", {}},
      {"Upsample", {{"scales", Ints{1, 1, 2, 3}}}},
      {"Upsample", {{"scales", Ints{1, 1, 3, 2}}, {"mode", "linear"}}}};
  for (const auto& [name, attributes] : operators) {
    DifferentialTest test(1);
    const ValueId x = test.feed({2, ops::nchwc_block() * between(2, 3), between(3, 9), between(3, 9)});
    ASSERT_TRUE(test.agrees(test.node("com.microsoft.nchwc." + name, {x}, attributes))) << name;
    for (const Step& step : test.steps()) EXPECT_NE(step.kernel, "reorder") << name;
  }
}

}  // namespace
}  // namespace sardonyx::test
