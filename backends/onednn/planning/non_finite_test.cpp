#include <limits>

#include "backends/onednn/test_support.h"

namespace sardonyx::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kPoisons[] = {std::numeric_limits<float>::quiet_NaN(), kInfinity, -kInfinity};

Attributes padded() { return {{"pads", Ints{1, 1, 1, 1}}}; }

Tensor with_one(float poison, const Shape& shape, int64_t place) {
  Tensor tensor = random(shape, 7);
  tensor.mutable_data<float>()[place] = poison;
  return tensor;
}

TEST(OneDnnNonFinite, PassThroughEachPostOp) {
  for (const char* activation :
       {"Relu", "Sigmoid", "Tanh", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Swish"}) {
    for (const float poison : kPoisons) {
      DifferentialTest test;
      const ValueId x = test.feed(with_one(poison, {2, 3, 9, 9}, 40));
      const ValueId convolved =
          test.node(activation, {test.node("Conv", {x, test.weights({16, 3, 3, 3})}, padded())});
      const ValueId pooled = test.node("AveragePool", {convolved}, {{"kernel_shape", Ints{2, 2}}});
      EXPECT_TRUE(test.agrees(test.node(activation, {pooled}))) << activation << " of " << poison;
    }
  }
}

TEST(OneDnnNonFinite, OutlastAnActivationAfterTheRootThatMadeThem) {
  DifferentialTest test;
  const ValueId product = test.node("MatMul", {test.feed({2, 9, 8}), test.feed({2, 8, 16})});
  EXPECT_TRUE(test.agrees(test.node("Relu", {test.node("Sqrt", {product})}), 1e-3));
}

TEST(OneDnnNonFinite, BecomeNanUnderASlopeOfZero) {
  DifferentialTest test;
  const ValueId product =
      test.node("MatMul", {test.feed(with_one(-kInfinity, {2, 9, 8}, 0)), test.feed({2, 8, 16}, 0.5F, 1)});
  EXPECT_TRUE(test.agrees(test.node("LeakyRelu", {product}, {{"alpha", 0.F}})));
}

TEST(OneDnnNonFinite, SlopesDoNotTouchAZero) {
  for (const float poison : kPoisons) {
    DifferentialTest test;
    const ValueId convolved =
        test.node("Conv", {test.feed({3, 16, 6}), test.weights({4, 8, 2})}, {{"group", 2}});
    EXPECT_TRUE(test.agrees(
        test.node("PRelu", {test.node("Relu", {convolved}), test.feed(with_one(poison, {4, 1}, 0))})))
        << poison;
  }
}

TEST(OneDnnNonFinite, StayInTheirWindowsOfAWinogradTile) {
  for (int64_t cell = 0; cell < 36; ++cell) {
    DifferentialTest test;
    const int64_t place = (cell % 24 * 16 + 3 + cell / 6) * 16 + 3 + cell % 6;
    const ValueId x = test.feed(with_one(kPoisons[cell % 3], {1, 24, 16, 16}, place));
    const ValueId y = test.node("Conv", {x, test.weights({24, 24, 3, 3}), test.weights({24})}, padded());
    ASSERT_TRUE(test.agrees(test.node("Relu", {y}), 1e-4)) << cell;
    ASSERT_EQ(test.kernel_of("Conv"), "winograd");
  }
}

TEST(OneDnnNonFinite, WeightsMeetThePadding) {
  for (const int64_t groups : {1, 4, 24}) {
    for (const bool is_constant : {true, false}) {
      DifferentialTest test;
      if (groups > 1) test.allow_refusal("Conv");
      const Tensor weights = with_one(kInfinity, {24, 24 / groups, 3, 3}, 0);
      const ValueId y = test.node(
          "Conv", {test.feed({1, 24, 16, 16}), is_constant ? test.constant(weights) : test.feed(weights)},
          {{"pads", Ints{1, 1, 1, 1}}, {"group", groups}});
      EXPECT_TRUE(test.agrees(y)) << groups << " groups";
    }
  }
}

TEST(OneDnnNonFinite, TransposedWeightsMeetNoPadding) {
  for (const char* activation : {"Relu", "Sigmoid", "HardSigmoid"}) {
    for (const float poison : kPoisons) {
      DifferentialTest test;
      if (!has_fast_primitives()) test.allow_refusal("ConvTranspose");
      // The last row and column hold only the bias.
      const ValueId y = test.node("ConvTranspose",
                                  {test.feed({2, 5, 33, 2}), test.feed(with_one(poison, {5, 7, 2, 2}, 50)),
                                   test.weights({7}, 0.5F, 1)},
                                  {{"strides", Ints{2, 2}}, {"output_padding", Ints{1, 1}}});
      EXPECT_TRUE(test.agrees(test.node(activation, {y}))) << activation << " with " << poison;
    }
  }
}

TEST(OneDnnNonFinite, SpoilOnlyTheirOwnLaneOfASoftmax) {
  for (const int64_t axis : {0, 1}) {
    for (const float poison : kPoisons) {
      DifferentialTest test;
      EXPECT_TRUE(
          test.agrees(test.node("Softmax", {test.feed(with_one(poison, {11, 21}, 40))}, {{"axis", axis}})));
    }
  }
}

}  // namespace
}  // namespace sardonyx::test
