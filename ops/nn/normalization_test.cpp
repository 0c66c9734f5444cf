// Normalisations, Softmax and the losses.
#include <cmath>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

TEST(Normalization, CentresBeforeTakingTheVariance) {
  const auto doubles = [](const Shape& shape, const std::vector<double>& values) {
    return tensor(Float64, shape, values);
  };
  const Tensor x = doubles({1, 1, 2}, {1e12 - 2, 1e12 + 2}), expected = doubles({1, 1, 2}, {-1, 1});
  const Tensor one = doubles({1}, {1}), zero = doubles({1}, {0});
  EXPECT_TRUE(close(Op("LayerNormalization")(x, one), expected));
  EXPECT_TRUE(close(Op("InstanceNormalization")(x, one, zero), expected));
  EXPECT_TRUE(close(Op("GroupNormalization", {{"num_groups", 1}})(x, one, zero), expected));
  EXPECT_TRUE(close(Op("BatchNormalization", {{"training_mode", 1}})(x, one, zero, zero, one), expected));
  EXPECT_TRUE(close(Op("MeanVarianceNormalization", {{"axes", Ints{-1}}})(x), expected));
}

TEST(Normalization, OldBatchTrainsWhenAskedForStatistics) {
  const Tensor one = f32({1}, {1}), zero = f32({1}, {0});
  const std::vector<Value> inputs{f32({2}, {1, 5}), one, zero, zero, one};
  const Op op("BatchNormalization", {{"momentum", 0.5F}, {"epsilon", 0.0F}});
  EXPECT_TRUE(close(op.opset(9).run(inputs, 1)[0], inputs[0]));
  const std::vector<Value> y = op.opset(9).run(inputs, 5);
  EXPECT_TRUE(close(y[0], f32({2}, {-1, 1})));
  EXPECT_TRUE(close(y[1], f32({1}, {1.5})));
  EXPECT_TRUE(close(y[2], f32({1}, {2.5})));
  EXPECT_TRUE(close(y[3], f32({1}, {3})));
  EXPECT_TRUE(close(y[4], f32({1}, {4})));
  EXPECT_TRUE(fails_with("training mode", [&] { op.opset(15).run(inputs, 3); }));
}

TEST(Normalization, BatchThatIsNotSpatialHasParametersPerActivation) {
  const Tensor ones = f32({1, 2}, {1, 1});
  const Op op("BatchNormalization", {{"spatial", 0}, {"epsilon", 0.0F}});
  EXPECT_TRUE(close(op.opset(7)(ramp({2, 1, 2}), f32({1, 2}, {1, 10}), ones, ones, ones),
                    f32({2, 1, 2}, {1, 11, 3, 31})));
}

TEST(Normalization, GroupScalesGroupsInOpset18AndChannelsLater) {
  const Op op("GroupNormalization", {{"num_groups", 2}, {"epsilon", 0.0F}});
  EXPECT_TRUE(close(op.opset(18)(ramp({1, 4}), ramp({2}), ramp({2})), f32({1, 4}, {0, 2, 0, 4})));
  EXPECT_TRUE(close(op.opset(21)(ramp({1, 4}), ramp({4}), ramp({4})), f32({1, 4}, {0, 4, 0, 8})));
  EXPECT_TRUE(fails_with("per channel", [&] { op.opset(21)(ramp({1, 4}), ramp({2}), ramp({2})); }));
  EXPECT_TRUE(fails_with("divide evenly", [&] { op(ramp({1, 3}), ramp({3}), ramp({3})); }));
}

TEST(Normalization, LayerBroadcastsItsScaleOverTheWholeInput) {
  const Op op("LayerNormalization", {{"epsilon", 0.0F}, {"stash_type", static_cast<int>(BFloat16)}});
  const std::vector<Value> y = op.run({ramp({2, 2}), f32({2, 1}, {1, 10})}, 3);
  EXPECT_TRUE(close(y[0], f32({2, 2}, {-1, 1, -10, 10})));
  EXPECT_TRUE(close(y[1], tensor(BFloat16, {2, 1}, {1.5, 3.5})));
  EXPECT_TRUE(close(op.run({ramp({1, 0}), ramp({0})}, 2)[1], tensor(BFloat16, {1, 1}, {NAN})));
}

TEST(Normalization, RmsHasTheTypeOfItsScale) {
  EXPECT_TRUE(close(Op("RMSNormalization")(tensor(Float16, {2}, {300, -300}), ramp({2})), f32({2}, {1, -2})));
}

TEST(Normalization, InfersChannelsFromTheParameters) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"n", "?", 5}), p = builder.constant(ramp({3}));
  builder.output(builder.node("BatchNormalization", {x, p, p, p, p}));
  EXPECT_EQ(inferred(builder, x), "[n, 3, 5]");
}

TEST(Normalization, LpTakesMagnitudesAndLeavesZeros) {
  EXPECT_TRUE(close(Op("LpNormalization", {{"p", 1}, {"axis", 0}})(f32({2, 2}, {-1, 0, 3, 0})),
                    f32({2, 2}, {-0.25, 0, 0.75, 0})));
}

TEST(Normalization, LrnOfEvenSizeReachesFurtherForwards) {
  const Op op("LRN", {{"size", 2}, {"alpha", 2.0F}, {"beta", 1.0F}, {"bias", 0.0F}});
  EXPECT_TRUE(close(op(ramp({1, 3, 1})), f32({1, 3, 1}, {1.0 / 5, 2.0 / 13, 3.0 / 9})));
}

TEST(SoftmaxOperator, FlattensBeforeOpset13) {
  const Tensor x = f32({1, 2, 2}, {1000, 1000, 1000, 1000});
  EXPECT_TRUE(close(Op("Softmax").opset(11)(x), f32({1, 2, 2}, {0.25, 0.25, 0.25, 0.25})));
  EXPECT_TRUE(close(Op("Softmax", {{"axis", 1}})(x), f32({1, 2, 2}, {0.5, 0.5, 0.5, 0.5})));
  EXPECT_TRUE(close(Op("Hardmax").opset(1)(x), f32({1, 2, 2}, {1, 0, 0, 0})));
  EXPECT_TRUE(fails_with("axis", [&] { Op("LogSoftmax", {{"axis", 3}})(x); }));
}

TEST(SoftmaxOperator, KeepsManyNeighbouringLanesApart) {
  const Tensor x = random({2, 3, 70}, 1);
  const Op swap("Transpose", {{"perm", Ints{0, 2, 1}}});
  EXPECT_TRUE(close(Op("Softmax", {{"axis", 1}})(x), swap(Op("Softmax")(swap(x)))));
}

TEST(SoftmaxOperator, PropagatesNan) {
  EXPECT_TRUE(close(Op("Softmax")(f32({2}, {1, NAN})), f32({2}, {NAN, NAN})));
  EXPECT_TRUE(close(Op("Hardmax")(f32({3}, {1, NAN, 2})), f32({3}, {0, 1, 0})));
}

TEST(LossOperator, RefusesATargetThatIsNeitherAClassNorIgnored) {
  const Op loss("NegativeLogLikelihoodLoss", {{"ignore_index", -100}});
  EXPECT_TRUE(close(loss(ramp({2, 2}), ints({-100, 1})), f32({}, {-4})));
  EXPECT_TRUE(fails_with("target 2", [&] { loss(ramp({2, 2}), ints({0, 2})); }));
  EXPECT_TRUE(fails_with("target -1", [&] { loss(ramp({2, 2}), ints({0, -1})); }));
  EXPECT_TRUE(fails_with("per class", [&] { loss(ramp({2, 2}), ints({0, 1}), ramp({1})); }));
}

TEST(LossOperator, OfAnEmptyBatch) {
  EXPECT_TRUE(
      close(Op("SoftmaxCrossEntropyLoss", {{"reduction", "sum"}})(ramp({0, 2}), ints({})), f32({}, {0})));
  EXPECT_TRUE(close(Op("SoftmaxCrossEntropyLoss")(ramp({0, 2}), ints({})), f32({}, {NAN})));
}

}  // namespace
}  // namespace sardonyx::test
