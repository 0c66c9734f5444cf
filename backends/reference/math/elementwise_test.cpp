// Arithmetic, math, activations, logic and casts.
#include <cmath>
#include <complex>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

Tensor vector_of(ElementType type, const std::vector<double>& values) {
  return tensor(type, {std::ssize(values)}, values);
}
Tensor floats(const std::vector<double>& values) { return vector_of(Float32, values); }
Tensor bools(const std::vector<double>& values) { return vector_of(Bool, values); }
Op cast_to(ElementType type) { return Op("Cast", {{"to", static_cast<int64_t>(type)}}); }

TEST(Arithmetic, BroadcastsAcrossBlocksAndThreads) {
  const Tensor a = ramp({70, 1, 101}), b = ramp({7, 1});
  std::vector<double> expected;
  for (Shape at(3), shape{70, 7, 101}; std::ssize(expected) < element_count(shape); next_index(at, shape)) {
    expected.push_back(static_cast<double>(at[0] * 101 + at[2] - at[1]));
  }
  EXPECT_TRUE(close(Op("Sub")(a, b), f32({70, 7, 101}, expected), 0, 0));
  EXPECT_TRUE(close(Op("Add")(ramp({0, 1}), ramp({3})), f32({0, 3}, {})));
}

TEST(Arithmetic, OldVersionsBroadcastAtAnAxis) {
  const Op at_0 = Op("Mul", {{"broadcast", 1}, {"axis", 0}}).opset(6);
  EXPECT_TRUE(close(at_0(ramp({2, 2}), floats({10, 100})), f32({2, 2}, {10, 20, 300, 400})));
  EXPECT_TRUE(close(Op("Less", {{"broadcast", 1}, {"axis", 0}}).opset(1)(ramp({2, 2}), floats({2, 9})),
                    tensor(Bool, {2, 2}, {1, 0, 1, 1})));
  EXPECT_TRUE(fails_with("at axis 0", [&] { at_0(ramp({2}), ramp({2, 2})); }));
}

TEST(Arithmetic, PReluIsPerChannelOnlyBeforeOpset7) {
  const Tensor x = f32({1, 2, 2}, {-1, -1, -1, 5}), slope = floats({2, 3});
  EXPECT_TRUE(close(Op("PRelu").opset(6)(x, slope), f32({1, 2, 2}, {-2, -2, -3, 5})));
  EXPECT_TRUE(close(Op("PRelu").opset(7)(x, slope), f32({1, 2, 2}, {-2, -3, -2, 5})));
}

TEST(Arithmetic, IntegersWrap) {
  EXPECT_TRUE(close(Op("Add")(ints({INT64_MAX}), ints({1})), ints({INT64_MIN})));
  EXPECT_TRUE(close(Op("Mul")(vector_of(Int8, {100}), vector_of(Int8, {2})), vector_of(Int8, {-56})));
  EXPECT_TRUE(close(Op("Div")(ints({INT64_MIN, -7}), ints({-1, 2})), ints({INT64_MIN, -3})));
  EXPECT_TRUE(close(Op("Mod")(ints({INT64_MIN, -7, 7}), ints({-1, 2, -2})), ints({0, 1, -1})));
  EXPECT_TRUE(close(Op("Abs")(ints({INT64_MIN, -3})), ints({INT64_MIN, 3})));
}

TEST(Arithmetic, IntegerDivisionByZeroIsAnError) {
  EXPECT_TRUE(fails_with("division by zero", [] { Op("Div")(ints({1}), ints({0})); }));
  EXPECT_TRUE(
      fails_with("division by zero", [] { Op("Mod")(vector_of(UInt8, {1}), vector_of(UInt8, {0})); }));
  EXPECT_TRUE(fails_with("division by zero", [] { Op("Pow")(ints({0}), ints({-1})); }));
}

TEST(Arithmetic, PowIsExactForIntegers) {
  EXPECT_TRUE(close(Op("Pow")(ints({3, -1, -1, 2}), ints({39, -3, INT64_MIN, -1})),
                    ints({4052555153018976267, -1, 1, 0})));
  EXPECT_TRUE(close(Op("Pow")(ints({3, 10}), floats({39, 0.5})), ints({4052555153018976267, 3})));
  EXPECT_TRUE(close(Op("Pow")(floats({-1}), ints({INT64_MAX})), floats({-1})));
}

TEST(Arithmetic, ExtremesPropagateNan) {
  const Tensor a = floats({NAN, 1}), b = floats({1, NAN}), both = floats({NAN, NAN});
  EXPECT_TRUE(close(Op("Min")(a, b), both));
  EXPECT_TRUE(close(Op("Max")(a, b), both));
  EXPECT_TRUE(close(Op("Relu")(a), a));
  EXPECT_TRUE(close(Op("Clip")(a, f32({}, {2})), floats({NAN, 2})));
}

TEST(Arithmetic, SumAndMeanRoundOnce) {
  const Tensor large = vector_of(Float16, {60000});
  EXPECT_TRUE(close(Op("Mean")(large, large, large), large));
  EXPECT_TRUE(close(Op("Sum")(floats({1e10}), floats({1, 2}), floats({-1e10})), floats({1, 2})));
}

TEST(Arithmetic, ClipTakesBoundsOfEveryVersion) {
  EXPECT_TRUE(
      close(Op("Clip", {{"min", 0.5F}}).opset(6)(vector_of(Float64, {0, 9})), vector_of(Float64, {0.5, 9})));
  EXPECT_TRUE(close(Op("Clip")(ints({INT64_MIN, 9}), Value(), i64({}, {4})), ints({INT64_MIN, 4})));
  EXPECT_TRUE(close(Op("Clip")(ints({0, 9}), i64({}, {5}), i64({}, {4})), ints({4, 4})));
  EXPECT_TRUE(fails_with("one number", [] { Op("Clip")(ramp({2}), ramp({2})); }));
}

TEST(Activations, AreAccurateAtTheExtremes) {
  const auto expect = [](const Op& op, double x, double y) {
    EXPECT_TRUE(close(op(vector_of(Float64, {x})), vector_of(Float64, {y}), 1e-9, 0)) << "at " << x;
  };
  expect(Op("Softplus"), 1000, 1000);
  expect(Op("Softplus"), -100, 3.720075976020836e-44);
  expect(Op("Sigmoid"), -700, 9.85967654375977e-305);
  expect(Op("Mish"), 1000, 1000);
  expect(Op("Elu"), -1e-20, -1e-20);
  expect(Op("Gelu"), -10, -7.619853024160527e-23);
  expect(Op("Gelu", {{"approximate", "tanh"}}), 1e200, 1e200);
}

TEST(Activations, ShrinkTruncatesIntegersExactly) {
  const int64_t large = (1LL << 60) + 3;
  EXPECT_TRUE(close(Op("Shrink", {{"lambd", 1.0F}, {"bias", 1.5F}})(ints({-large, -3, 1, 3, large})),
                    ints({2 - large, -1, 0, 1, large - 2})));
}

TEST(Logic, ComparesIntegersExactly) {
  EXPECT_TRUE(close(Op("Less")(ints({INT64_MAX - 1}), ints({INT64_MAX})), bools({1})));
  EXPECT_TRUE(close(Op("Greater")(vector_of(UInt64, {0x1p63}), vector_of(UInt64, {1})), bools({1})));
  EXPECT_TRUE(close(Op("LessOrEqual")(floats({NAN, 1}), floats({1})), bools({0, 1})));
}

TEST(Logic, ShiftsEveryBitOut) {
  const Tensor one = vector_of(UInt8, {1}), distances = vector_of(UInt8, {7, 8, 200});
  EXPECT_TRUE(close(Op("BitShift", {{"direction", "LEFT"}})(one, distances), vector_of(UInt8, {128, 0, 0})));
  EXPECT_TRUE(fails_with("direction", [&] { Op("BitShift")(one, one); }));
}

TEST(Logic, WhereBroadcastsAllThreeInputsOfAnyType) {
  const Tensor condition = tensor(Bool, {2, 1, 1}, {1, 0});
  for (const ElementType type : {UInt8, Float16, Int32, Float64}) {
    EXPECT_TRUE(close(Op("Where")(condition, tensor(type, {2, 1}, {1, 2}), vector_of(type, {3, 4})),
                      tensor(type, {2, 2, 2}, {1, 1, 2, 2, 3, 4, 3, 4})));
  }
  EXPECT_TRUE(close(Op("Where")(condition, strings({}, {"a"}), strings({2}, {"b", "c"})),
                    strings({2, 1, 2}, {"a", "a", "b", "c"})));
  using Complexes = std::vector<std::complex<double>>;
  EXPECT_TRUE(close(Op("Where")(condition, Tensor({}, Complexes{{1, 2}}), Tensor({}, Complexes{{3, 4}})),
                    Tensor({2, 1, 1}, Complexes{{1, 2}, {3, 4}})));
}

TEST(Casts, ReadStrings) {
  EXPECT_TRUE(close(cast_to(Float32)(strings({6}, {"+INF", "-inf", "NaN", " 1E2 ", "1e-60", "1e400"})),
                    floats({INFINITY, -INFINITY, NAN, 100, 0, INFINITY})));
  EXPECT_TRUE(
      close(cast_to(Int64)(strings({2}, {"9223372036854775807", "-100.5"})), ints({INT64_MAX, -100})));
  EXPECT_TRUE(fails_with(R"("1x" to int32)", [] { cast_to(Int32)(strings({1}, {"1x"})); }));
  EXPECT_TRUE(fails_with("cannot cast", [] { cast_to(Float32)(strings({1}, {""})); }));
}

TEST(Casts, WriteStrings) {
  EXPECT_TRUE(
      close(cast_to(String)(floats({0.1, -2, NAN, -INFINITY})), strings({4}, {"0.1", "-2", "NaN", "-INF"})));
  EXPECT_TRUE(close(cast_to(String)(ints({INT64_MIN})), strings({1}, {"-9223372036854775808"})));
}

TEST(Casts, FollowTheirVersion) {
  EXPECT_TRUE(close(Op("Cast", {{"to", "INT32"}}).opset(1)(floats({-1.5})), vector_of(Int32, {-1})));
  const Tensor large = floats({1e9, INFINITY});
  EXPECT_TRUE(close(cast_to(Float8E4M3FNUZ).opset(23)(large), vector_of(Float8E4M3FNUZ, {240, NAN})));
  EXPECT_TRUE(close(cast_to(Float8E4M3FNUZ).opset(24)(large), vector_of(Float8E4M3FNUZ, {240, 240})));
  EXPECT_TRUE(close(cast_to(Float16)(large), vector_of(Float16, {INFINITY, INFINITY})));
}

TEST(Casts, BitCastReinterpretsTypesNarrowerThanAByte) {
  const auto to = [](ElementType type) { return Op("BitCast", {{"to", static_cast<int64_t>(type)}}); };
  EXPECT_TRUE(close(to(UInt4)(vector_of(Int4, {-1, 3})), vector_of(UInt4, {15, 3})));
  EXPECT_TRUE(close(to(Int4)(vector_of(Float4E2M1, {-6})), vector_of(Int4, {-1})));
  EXPECT_TRUE(close(to(Float4E2M1)(vector_of(Int4, {-1})), vector_of(Float4E2M1, {-6})));
  EXPECT_TRUE(fails_with("another width", [&] { to(UInt8)(vector_of(Int4, {1})); }));
}

}  // namespace
}  // namespace sardonyx::test
