// Reductions, quantisation and the random operators.
#include <algorithm>
#include <cmath>

#include "conformance/test_support.h"
#include "core/convert.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

TEST(Reductions, SumEverySubsetOfAxes) {
  const Shape shape{3, 20, 1, 600};
  const Tensor x = random(shape, 1);
  for (unsigned subset = 0; subset < 16; ++subset) {
    Ints axes;
    Shape kept = shape;
    for (int axis = 0; axis < 4; ++axis) {
      if ((subset >> axis & 1) == 0) continue;
      axes.push_back(axis);
      kept[axis] = 1;
    }
    std::vector<double> sums(element_count(kept));
    Shape at(4);
    for (const float value : x.data<float>()) {
      sums[((at[0] % kept[0]) * kept[1] + at[1] % kept[1]) * kept[3] + at[3] % kept[3]] += value;
      next_index(at, shape);
    }
    EXPECT_TRUE(close(Op("ReduceSum", {{"noop_with_empty_axes", 1}})(x, ints(axes)), f32(kept, sums), 0, 0))
        << subset;
  }
}

TEST(Reductions, OfNothingGiveTheIdentityOfTheType) {
  const auto expect = [](const char* name, ElementType type, double identity) {
    EXPECT_TRUE(close(Op(name)(Tensor(type, {2, 0}), ints({1})), tensor(type, {2, 1}, {identity, identity})))
        << name;
  };
  expect("ReduceMax", Int8, -128);
  expect("ReduceMin", UInt32, 4294967295);
  expect("ReduceMax", Bool, 0);
  expect("ReduceMin", Bool, 1);
  expect("ReduceMin", Float16, INFINITY);
  expect("ReduceMean", Int32, 0);
  expect("ReduceLogSumExp", Float32, -INFINITY);
}

TEST(Reductions, LogSumExpSurvivesTheExtremes) {
  const Tensor x = f32({4, 2}, {1000, 1000, -INFINITY, -INFINITY, INFINITY, INFINITY, 1, NAN});
  EXPECT_TRUE(close(Op("ReduceLogSumExp")(x, ints({1})),
                    f32({4, 1}, {1000 + std::log(2), -INFINITY, INFINITY, NAN})));
}

TEST(Reductions, NanWins) {
  const Tensor x = f32({4}, {1, NAN, 3, NAN});
  EXPECT_TRUE(close(Op("ReduceMax")(x), f32({1}, {NAN})));
  EXPECT_TRUE(close(Op("ArgMin")(x), ints({1})));
  EXPECT_TRUE(close(Op("ArgMax", {{"select_last_index", 1}})(x), ints({3})));
}

TEST(Reductions, RefuseBadAxes) {
  EXPECT_TRUE(fails_with("axis 2", [] { Op("ReduceSum")(ramp({2, 2}), ints({2})); }));
  EXPECT_TRUE(fails_with("axis -3", [] { Op("CumSum")(ramp({2, 2}), i64({}, {-3})); }));
  EXPECT_TRUE(fails_with("no element to choose", [] { Op("ArgMax")(ramp({0, 2})); }));
}

TEST(Reductions, CumulativeProductRunsBackwardsExclusively) {
  EXPECT_TRUE(close(Op("CumProd", {{"exclusive", 1}, {"reverse", 1}})(ramp({3, 2}), i64({}, {0})),
                    f32({3, 2}, {15, 24, 5, 6, 1, 1})));
}

TEST(Quantization, RoundsTiesToEvenBeforeAddingTheZeroPoint) {
  EXPECT_TRUE(
      close(Op("QuantizeLinear")(f32({4}, {1, 3, -1e9, INFINITY}), f32({}, {2}), tensor(Int8, {}, {1})),
            tensor(Int8, {4}, {1, 3, -128, 127})));
}

TEST(Quantization, DividesInTheGivenPrecision) {
  const Tensor x = f32({1}, {2.5005}), one = f32({}, {1});
  EXPECT_TRUE(close(Op("QuantizeLinear")(x, one), tensor(UInt8, {1}, {3})));
  EXPECT_TRUE(close(Op("QuantizeLinear", {{"precision", 10}})(x, one), tensor(UInt8, {1}, {2})));
  EXPECT_TRUE(close(Op("QuantizeLinear")(x, tensor(Float16, {}, {1})), tensor(UInt8, {1}, {2})));
}

TEST(Quantization, TheLastBlockMayBeShort) {
  const auto in_pairs = [](int axis) { return Op("DequantizeLinear", {{"axis", axis}, {"block_size", 2}}); };
  const std::vector<double> ones(6, 1);
  EXPECT_TRUE(close(in_pairs(1)(tensor(Int4, {2, 3}, ones), ramp({2, 2})), f32({2, 3}, {1, 1, 2, 3, 3, 4})));
  EXPECT_TRUE(close(in_pairs(0)(tensor(Int4, {3, 2}, ones), ramp({2, 2})), f32({3, 2}, {1, 2, 1, 2, 3, 4})));
  EXPECT_TRUE(
      fails_with("each block has one scale", [&] { in_pairs(1)(tensor(Int4, {2, 3}, ones), ramp({2, 1})); }));
}

TEST(Quantization, RefusesScalesThatDoNotFit) {
  EXPECT_TRUE(fails_with("each index", [] { Op("QuantizeLinear")(ramp({2, 3}), ramp({2})); }));
  EXPECT_TRUE(fails_with("block_size", [] { Op("QuantizeLinear")(ramp({2, 3}), ramp({2, 3})); }));
}

TEST(Quantization, DynamicScaleOfZerosIsUsable) {
  const std::vector<Value> results = Op("DynamicQuantizeLinear").run({f32({2}, {0, 0})}, 3);
  EXPECT_TRUE(close(results[0], tensor(UInt8, {2}, {0, 0})));
  EXPECT_TRUE(close(results[1], f32({}, {1})));
}

constexpr int64_t kDraws = 20000;

/// `count` of `kDraws` must be within four standard deviations of what `probability` gives.
void expect_frequency(int64_t count, double probability) {
  EXPECT_NEAR(count, kDraws * probability, 4 * std::sqrt(kDraws * probability * (1 - probability)));
}

TEST(RandomOperators, BernoulliDrawsOnesWithEachProbability) {
  for (const double probability : {0.0, 0.1, 0.5, 0.9, 1.0}) {
    const Tensor x = f32({kDraws}, std::vector(kDraws, probability));
    const Ints draws = widen<int64_t>(Op("Bernoulli", {{"seed", 1.0F}})(x).tensor());
    expect_frequency(std::ranges::count(draws, 1), probability);
    expect_frequency(std::ranges::count(draws, 0), 1 - probability);
  }
  EXPECT_TRUE(fails_with("probability is 2", [] { Op("Bernoulli")(f32({}, {2})); }));
}

TEST(RandomOperators, MultinomialTakesLogProbabilities) {
  const Op op("Multinomial", {{"seed", 2.0F}, {"sample_size", kDraws}});
  const Ints draws = widen<int64_t>(op(f32({1, 3}, {1000, -INFINITY, 1000 + std::log(3)})).tensor());
  expect_frequency(std::ranges::count(draws, 0), 0.25);
  expect_frequency(std::ranges::count(draws, 1), 0);
  expect_frequency(std::ranges::count(draws, 2), 0.75);
  EXPECT_TRUE(fails_with("no classes", [&] { op(ramp({1, 0})); }));
  EXPECT_TRUE(fails_with("finite", [&] { op(f32({1, 1}, {-INFINITY})); }));
}

TEST(RandomOperators, SeedsGiveWhatNumPyDraws) {
  EXPECT_TRUE(close(Op("RandomUniform", {{"seed", 0.0F}, {"shape", Ints{2}}, {"high", 10.0F}})(),
                    f32({2}, {5.488135, 7.151894})));
  EXPECT_TRUE(close(Op("RandomNormalLike", {{"seed", 0.0F}, {"mean", 1.0F}, {"scale", 2.0F}})(ramp({3})),
                    f32({3}, {4.528105, 1.800314, 2.957476})));
}

TEST(RandomOperators, DrawAfreshWithoutASeed) {
  const Op op("RandomUniformLike");
  EXPECT_FALSE(close(op(ramp({16})), op(ramp({16}))));
}

TEST(RandomOperators, UniformNeverRoundsUpToItsBound) {
  const Op op("RandomUniform",
              {{"seed", 3.0F}, {"shape", Ints{kDraws}}, {"dtype", static_cast<int64_t>(BFloat16)}});
  EXPECT_LT(std::ranges::max(widen<double>(op().tensor())), 1);
}

TEST(RandomOperators, DropoutMatchesItsMaskWithoutASeed) {
  const Tensor x = ramp({1000}), training = tensor(Bool, {}, {1});
  const std::vector<Value> results = Op("Dropout").run({x, f32({}, {0.75}), training}, 2);
  EXPECT_TRUE(close(results[0], Op("Where")(results[1], Op("Mul")(x, f32({}, {4})), f32({}, {0}))));
  EXPECT_TRUE(fails_with("ratio is 1", [&] { Op("Dropout")(x, f32({}, {1}), training); }));
}

TEST(RandomOperators, OldDropoutTrainsOnlyWhenItsVersionSaysSo) {
  const Tensor x = ramp({100});
  EXPECT_FALSE(close(Op("Dropout").opset(6)(x), x));
  EXPECT_TRUE(close(Op("Dropout", {{"is_test", 1}}).opset(6)(x), x));
  EXPECT_TRUE(close(Op("Dropout").opset(7).run({ramp({2})}, 2)[1], f32({2}, {1, 1})));
}

}  // namespace
}  // namespace sardonyx::test
