// Matrix products and Einsum.
#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

/// Too long for a double to hold.
constexpr int64_t kOdd = (int64_t{1} << 55) + 1;

TEST(MatMulOperator, InfersItsInputFromTheWeights) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"batch", "?"});
  const ValueId y = builder.node("MatMul", {x, builder.constant(ramp({96, 10}))});
  builder.output(y);
  EXPECT_EQ(inferred(builder, x), "[batch, 96]");
  EXPECT_EQ(inferred(builder, y), "[batch, 10]");
}

TEST(MatMulOperator, InfersItsInputsRankFromTheOutput) {
  const auto input_for = [](const Shape& weights, const std::vector<DeclaredSize>& output) {
    GraphBuilder builder;
    const ValueId x = builder.input({.name = "x"});
    const ValueId y = builder.node("MatMul", {x, builder.constant(ramp(weights))});
    builder.declare(y, Float32, output);
    builder.output(y);
    return inferred(builder, x);
  };
  EXPECT_EQ(input_for({3, 4}, {5, 2, 4}), "[5, 2, 3]");
  EXPECT_EQ(input_for({3, 4}, {4}), "[3]");
  EXPECT_EQ(input_for({3}, {5}), "[5, 3]");
  EXPECT_EQ(input_for({5, 3, 4}, {5, 2, 4}), "unknown rank");
}

TEST(MatMulOperator, BroadcastsBothBatches) {
  EXPECT_TRUE(
      close(Op("MatMul")(ramp({2, 1, 1, 2}), ramp({3, 2, 1})), f32({2, 3, 1, 1}, {5, 11, 17, 11, 25, 39})));
}

TEST(MatMulOperator, SumsNothingToZero) {
  EXPECT_TRUE(close(Op("MatMul")(ramp({2, 0}), ramp({0, 1})), f32({2, 1}, {0, 0})));
  EXPECT_TRUE(
      close(Op("Gemm", {{"beta", 2.0F}})(ramp({2, 0}), ramp({0, 1}), ramp({2, 1})), f32({2, 1}, {2, 4})));
}

TEST(MatMulOperator, RefusesShapesThatDoNotMultiply) {
  EXPECT_TRUE(fails_with("inner sizes", [] { Op("MatMul")(ramp({2, 3}), ramp({2, 3})); }));
  EXPECT_TRUE(fails_with("rank 1 or more", [] { Op("MatMul")(ramp({}), ramp({1})); }));
  EXPECT_TRUE(fails_with("broadcast", [] { Op("Gemm")(ramp({1, 1}), ramp({1, 1}), ramp({2})); }));
}

TEST(MatMulOperator, KeepsIntegersExact) {
  const Tensor a = i64({1, 1}, {kOdd}), b = i64({1, 1}, {3});
  EXPECT_TRUE(close(Op("MatMul")(a, b), i64({1, 1}, {3 * kOdd})));
  EXPECT_TRUE(close(Op("Gemm", {{"alpha", 2.0F}, {"beta", -1.0F}})(a, b, a), i64({1, 1}, {5 * kOdd})));
  EXPECT_TRUE(close(Op("Gemm", {{"alpha", 0.5F}})(b, b), i64({1, 1}, {4})));
}

TEST(MatMulOperator, IntegerZeroPointsRunAlongRowsAndColumns) {
  const Tensor x = tensor(UInt8, {2, 2}, {1, 2, 3, 4}), zero = tensor(UInt8, {2}, {1, 4});
  EXPECT_TRUE(close(Op("MatMulInteger")(x, x, zero, zero), tensor(Int32, {2, 2}, {2, 0, 0, 2})));
  EXPECT_TRUE(fails_with("broadcast", [&] { Op("MatMulInteger")(x, x, x); }));
}

TEST(MatMulOperator, QuantizedRoundsToEvenBeforeTheZeroPointAndSaturates) {
  const auto product = [](ElementType type, const std::vector<double>& a, double zero_point) {
    const Tensor zero = tensor(type, {}, {0}), one = f32({}, {1});
    return Op("QLinearMatMul")(tensor(type, {3, 1}, a), f32({3}, {0.5, 0.5, 1000}), zero,
                               tensor(type, {1}, {1}), one, zero, one, tensor(type, {}, {zero_point}));
  };
  EXPECT_TRUE(close(product(Int8, {1, 3, -1}, 1), tensor(Int8, {3}, {1, 3, -128})));
  EXPECT_TRUE(close(product(Float8E4M3FN, {1, 3, -1}, 0), tensor(Float8E4M3FN, {3}, {0.5, 1.5, -448})));
}

TEST(MatMulOperator, DeterminantPivots) {
  EXPECT_TRUE(close(Op("Det")(f32({2, 2, 2}, {0, 2, 3, 1, 0, 1, 0, 1})), f32({2}, {-6, 0})));
  EXPECT_TRUE(close(Op("Det")(ramp({0, 0})), f32({}, {1})));
  EXPECT_TRUE(fails_with("square", [] { Op("Det")(ramp({2, 3})); }));
}

Op einsum(const std::string& equation) { return Op("Einsum", {{"equation", equation}}); }

TEST(EinsumOperator, SortsAnImplicitOutput) {
  EXPECT_TRUE(close(einsum("aB")(ramp({2, 3})), f32({3, 2}, {1, 4, 2, 5, 3, 6})));
  EXPECT_TRUE(close(einsum("i i")(ramp({2, 2})), f32({}, {5})));
}

TEST(EinsumOperator, KeepsALabelUntilItsLastOperand) {
  EXPECT_TRUE(close(einsum("i,i,ij->j")(ramp({2}), ramp({2}), ramp({2, 2})), f32({2}, {13, 18})));
  EXPECT_TRUE(close(einsum(",i->i")(i64({}, {3}), i64({1}, {kOdd})), i64({1}, {3 * kOdd})));
}

TEST(EinsumOperator, BroadcastsAndSumsNothingToZero) {
  EXPECT_TRUE(close(einsum("...i,...i")(ramp({2, 1, 1}), ramp({1, 2, 2})), f32({2, 2}, {3, 7, 6, 14})));
  EXPECT_TRUE(close(einsum("ij,j")(ramp({2, 0}), ramp({0})), f32({2}, {0, 0})));
}

TEST(EinsumOperator, SizesItsOutputSymbolically) {
  GraphBuilder builder;
  const ValueId q = builder.input("q", Float32, {"batch", 4, "seq", 8});
  const ValueId k = builder.input("k", Float32, {"batch", 4, "past", 8});
  const ValueId y = builder.node("Einsum", {q, k}, {{"equation", "...id,...jd->...ij"}});
  builder.output(y);
  EXPECT_EQ(inferred(builder, y), "[batch, 4, seq, past]");
}

TEST(EinsumOperator, RefusesBadEquations) {
  const Tensor x = ramp({2, 3});
  EXPECT_TRUE(fails_with("letters", [&] { einsum("i..j")(x); }));
  EXPECT_TRUE(fails_with("2 operands", [&] { einsum("ij,jk")(x); }));
  EXPECT_TRUE(fails_with("in no operand", [&] { einsum("ij->k")(x); }));
  EXPECT_TRUE(fails_with("repeats", [&] { einsum("ij->ii")(x); }));
  EXPECT_TRUE(fails_with("rank", [&] { einsum("ijk...")(x); }));
  EXPECT_TRUE(fails_with("diagonal", [&] { einsum("ii")(x); }));
  EXPECT_TRUE(fails_with("broadcast", [&] { einsum("ij,jk")(x, x); }));
}

}  // namespace
}  // namespace sardonyx::test
