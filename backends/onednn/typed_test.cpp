// The kernels for integers, booleans, float64 and halves, on the numbers at which types differ.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "backends/onednn/seeded_test_support.h"
#include "core/convert.h"
#include "core/type_set.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

class OneDnnTyped : public SeededTest {
 protected:
  /// With many ties. One in `rarity` is extreme.
  Tensor numbers(ElementType type, const Shape& shape, int64_t rarity = 8, bool may_be_zero = true) {
    const double extremes[] = {INFINITY, -INFINITY, NAN,         -0.,        65519,
                               65520,    3e-8,      1 + 0x1p-11, 1 + 0x3p-8, 3e38};
    const int64_t limits[] = {INT64_MAX, INT64_MIN + 1, INT32_MAX, -1, (1 << 24) + 1};
    std::vector<double> floats(element_count(shape));
    Ints integers(floats.size());
    for (std::size_t i = 0; i < floats.size(); ++i) {
      const bool is_extreme = between(1, rarity) == 1;
      floats[i] = is_extreme ? extremes[between(0, std::ssize(extremes) - 1)]
                             : static_cast<double>(between(-40, 40)) / 8;
      integers[i] = is_extreme ? limits[between(0, std::ssize(limits) - 1)]
                               : between(may_be_zero ? -2 : 1, type == Bool ? 1 : 40);
    }
    return kFloats.contains(type) ? make_tensor<double>(type, shape, floats)
                                  : make_tensor<int64_t>(type, shape, integers);
  }

  Tensor smooth(ElementType type, const Shape& shape) {
    return make_tensor<double>(type, shape, widen<double>(random(shape, between(1, 9999))));
  }

  ElementType number_type() { return std::array{Float32, Float64, Int32, Int64}[between(0, 3)]; }
};

TEST_F(OneDnnTyped, Elementwise) {
  const std::pair<Strings, std::vector<ElementType>> groups[] = {
      {{"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"},
       {Int8, UInt8, Int32, Int64, Float16, BFloat16, Float32, Float64}},
      {{"Add", "Sub", "Mul", "Div", "Min", "Max"}, {Int8, UInt8, Int32, Int64, Float64}},
      {{"BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "Abs", "Sign"}, {Int8, UInt8, Int32, Int64}},
      {{"Neg", "Abs", "Relu", "Sign"}, {Int8, Int32, Int64, Float64}},
      {{"IsInf"}, {Float32, Float64}},
      {{"Sqrt", "Reciprocal", "Round"}, {Float64}},
      {{"IsNaN", "Floor", "Ceil", "Sign"}, {Float16, BFloat16, Float64}},
      {{"And", "Or", "Xor", "Equal", "Not"}, {Bool}}};
  const Strings unary{"BitwiseNot", "Abs", "Sign",  "Neg",  "Relu",       "IsNaN", "Floor",
                      "Ceil",       "Not", "IsInf", "Sqrt", "Reciprocal", "Round"};
  for (const auto& [ops, types] : groups) {
    for (const std::string& op : ops) {
      for (const ElementType type : types) {
        for (const auto& [left, right] :
             {std::pair{Shape{3, 1100}, Shape{1100}}, {{40, 1}, {1, 9}}, {{300}, {}}}) {
          DifferentialTest test;
          const bool is_unary = std::ranges::count(unary, op) != 0;
          std::vector operands{test.feed(numbers(type, is_unary ? Shape{1301} : left))};
          if (!is_unary) operands.push_back(test.feed(numbers(type, right, 8, op != "Div")));
          ASSERT_TRUE(test.agrees(test.node(op, operands), 0)) << op << ' ' << to_string(type);
        }
      }
    }
  }
}

TEST_F(OneDnnTyped, ShiftsPastTheWidthOfTheType) {
  for (const ElementType type : {UInt8, UInt32, UInt64}) {
    for (const char* direction : {"LEFT", "RIGHT"}) {
      DifferentialTest test;
      const ValueId amounts = test.feed(make_tensor<int64_t>(type, {700}, several(700, 0, 70)));
      EXPECT_TRUE(test.agrees(
          test.node("BitShift", {test.feed(numbers(type, {3, 700})), amounts}, {{"direction", direction}}),
          0));
    }
  }
}

TEST_F(OneDnnTyped, FunctionsInFloat64AreAccurateInEachElement) {
  for (const char* op : {"Exp", "Tanh"}) {
    for (const Tensor& x : {numbers(Float64, {999}), smooth(Float64, {999}),
                            tensor(Float64, {999}, widen<double>(random({999}, 1, -750, 750)))}) {
      GraphBuilder builder;
      builder.output(builder.node(op, {builder.input_like("x", x)}));
      EXPECT_TRUE(close(run(builder, {x}, Backend::OneDnn)[0], run(builder, {x})[0], 2e-15, 1e-305)) << op;
    }
  }
}

TEST_F(OneDnnTyped, PowersAreAccurateInEachElement) {
  Tensor wide = random({4000}, 1, -100, 88);
  for (float& x : wide.mutable_data<float>()) x = std::exp(x);
  const std::pair<Tensor, Tensor> operands[] = {
      {wide, random({4000}, 2, -3, 3)},
      {random({4000}, 3, 0.999F, 1.001F), random({4000}, 4, -1e5, 1e5)},
      {numbers(Float32, {4000}), numbers(Float32, {4000})}};
  for (const auto& [x, y] : operands) {
    GraphBuilder builder;
    builder.output(builder.node("Pow", {builder.input_like("x", x), builder.input_like("y", y)}));
    EXPECT_TRUE(close(run(builder, {x, y}, Backend::OneDnn)[0], run(builder, {x, y})[0], 1.2e-7, 2e-45));
  }
}

TEST_F(OneDnnTyped, Casts) {
  const std::vector<ElementType> any{Bool, Int8, UInt8, Int32, Int64, Float32, Float64};
  const std::pair<std::vector<ElementType>, std::vector<ElementType>> groups[] = {
      {any, any},
      {{Float16, BFloat16}, any},
      {{Bool, Int8, UInt8, Float32, Float16, BFloat16}, {Float16, BFloat16}}};
  for (const auto& [sources, targets] : groups) {
    for (const ElementType from : sources) {
      for (const ElementType to : targets) {
        if (from == to) continue;
        for (const int64_t rarity : {8, 700}) {
          DifferentialTest test;
          ASSERT_TRUE(test.agrees(test.node("Cast", {test.feed(numbers(from, {2, 1031}, rarity))},
                                            {{"to", static_cast<int64_t>(to)}}),
                                  0))
              << to_string(from) << " to " << to_string(to);
        }
      }
    }
  }
}

TEST_F(OneDnnTyped, Clip) {
  for (int round = 0; round < 60; ++round) {
    const ElementType type = std::array{Int8, UInt8, Int32, Int64, Float64}[round % 5];
    DifferentialTest test;
    const auto bound = [&] { return between(0, 3) == 0 ? kAbsent : test.feed(numbers(type, {})); };
    ASSERT_TRUE(
        test.agrees(test.node("Clip", {test.feed(numbers(type, {between(300, 9000)})), bound(), bound()}), 0))
        << round;
  }
}

TEST_F(OneDnnTyped, DivisionByZeroIsAnError) {
  DifferentialTest test;
  test.output(test.node("Div", {test.feed(numbers(Int32, {300})), test.feed(Tensor(Int32, {300}))}));
  EXPECT_TRUE(fails_with("division by zero", [&] { model_of(test).compile().session().run(test.inputs()); }));
}

TEST_F(OneDnnTyped, Selection) {
  for (int round = 0; round < 120; ++round) {
    DifferentialTest test;
    const bool is_short = round % 3 == 0;
    const int64_t length = is_short ? between(9, 70) : between(90, 700);
    const ValueId x =
        test.feed(numbers(number_type(), {between(is_short ? 30 : 3, 40), length}, coin() ? 8 : 600));
    const std::vector top = test.node_with_outputs(
        2, "TopK", {x, test.constant(ints({coin() ? between(1, 9) : between(1, length)}))},
        {{"largest", between(0, 1)}});
    test.output(top[0]);
    test.output(top[1]);
    ASSERT_TRUE(test.agrees(
        test.node(one_of({"ArgMax", "ArgMin"}), {x}, {{"axis", 1}, {"keepdims", between(0, 1)}}), 0))
        << round;
  }
}

TEST_F(OneDnnTyped, ArgMaxAndArgMinAlongAnOuterAxis) {
  for (int round = 0; round < 60; ++round) {
    DifferentialTest test;
    const ValueId x = test.feed(
        numbers(number_type(), {between(2, 5), between(8, 30), between(16, 700)}, coin() ? 8 : 600));
    ASSERT_TRUE(test.agrees(
        test.node(one_of({"ArgMax", "ArgMin"}), {x}, {{"axis", between(0, 1)}, {"keepdims", between(0, 1)}}),
        0))
        << round;
  }
}

TEST_F(OneDnnTyped, Hardmax) {
  for (int round = 0; round < 30; ++round) {
    DifferentialTest test;
    const ValueId x = test.feed(numbers(Float32, {between(3, 40), between(90, 700)}, coin() ? 8 : 600));
    ASSERT_TRUE(test.agrees(test.node("Hardmax", {x}), 0)) << round;
  }
}

TEST_F(OneDnnTyped, Reductions) {
  for (int round = 0; round < 160; ++round) {
    Ints axes;
    for (int axis = 0; axis < 4; ++axis) {
      if ((round >> axis & 1) != 0) axes.push_back(axis);
    }
    const std::string op = one_of({"ReduceSum", "ReduceMax", "ReduceMin"});
    const ElementType type = op == "ReduceSum" || coin() ? number_type() : coin() ? Int8 : UInt8;
    const Shape shape{between(2, 3), between(22, 90), between(2, 5), between(3, 21)};
    DifferentialTest test;
    const ValueId x = test.feed(op == "ReduceSum" && kFloats.contains(type) ? smooth(type, shape)
                                                                            : numbers(type, shape, 900));
    const double tolerance = op != "ReduceSum" ? 0 : type == Float32 ? 1e-5 : type == Float64 ? 1e-13 : 0;
    ASSERT_TRUE(test.agrees(test.node(op, {x, test.constant(ints(axes))}), tolerance)) << round;
  }
}

TEST_F(OneDnnTyped, RarerReductions) {
  for (const std::string op :
       {"ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd"}) {
    for (const Ints& axes : {Ints{}, {0}, {1}, {-1}, {0, 2}}) {
      for (const float odd_one : {1.F, 0.F, INFINITY, -INFINITY, NAN}) {
        Tensor x = random({between(2, 5), between(50, 90), between(3, 40)}, between(1, 99), 0.9F, 1.1F);
        x.mutable_data<float>()[between(0, x.size() - 1)] = odd_one;
        DifferentialTest test;
        test.allow_refusal("Cast");  // Of a product with few elements.
        ASSERT_TRUE(
            test.agrees(test.node(op, {test.feed(x), test.constant(ints(axes))},
                                  {{"keepdims", between(0, 1)}, {"noop_with_empty_axes", between(0, 1)}})))
            << op << ' ' << to_string(axes) << ' ' << odd_one;
      }
    }
  }
}

TEST_F(OneDnnTyped, ANormIsRightWhereFloat32CannotHoldItsSquare) {
  for (const float unit : {1e-25F, 1e19F}) {
    for (const int64_t axis : {0, 1}) {
      const Tensor x({100, 100}, Floats(10000, unit));
      GraphBuilder builder;
      builder.output(builder.node("ReduceL2", {builder.input_like("x", x), builder.constant(ints({axis}))},
                                  {{"keepdims", 0}}));
      EXPECT_TRUE(
          close(run(builder, {x}, Backend::OneDnn)[0], Tensor({100}, Floats(100, 10 * unit)), 1e-6, 0));
    }
  }
}

TEST_F(OneDnnTyped, LogSumExpOfExtremes) {
  DifferentialTest test;
  const Tensor x = f32({4, 2}, {-INFINITY, -INFINITY, INFINITY, INFINITY, 1000, 1000, -1000, -1001});
  EXPECT_TRUE(test.agrees(test.node("ReduceLogSumExp", {test.feed(x), test.constant(ints({1}))})));
}

TEST_F(OneDnnTyped, EinsumsOfAnyNumberOfOperands) {
  for (int round = 0; round < 300; ++round) {
    const Ints sizes = several(5, round % 10 == 0 ? 0 : 1, 4);
    const auto some_letters = [&](const std::string& from) {
      Ints order(from.size());
      std::iota(order.begin(), order.end(), 0);
      shuffle(order);
      std::string letters;
      for (const int64_t i : std::span(order).first(between(0, std::ssize(order)))) letters += from[i];
      return letters;
    };
    GraphBuilder builder;
    std::vector<Value> inputs;
    std::vector<ValueId> operands;
    std::string equation;
    std::set<char> used;
    for (int64_t count = between(1, 4); count > 0; --count) {
      const std::string term = some_letters("abcde");
      Shape shape;
      for (const char letter : term) shape.push_back(between(0, 9) == 0 ? 1 : sizes[letter - 'a']);
      operands.push_back(
          builder.input_like(std::to_string(count), inputs.emplace_back(smooth(Float64, shape))));
      used.insert(term.begin(), term.end());
      equation.append(term).append(count > 1 ? "," : "->");
    }
    equation += some_letters({used.begin(), used.end()});
    builder.output(builder.node("Einsum", operands, {{"equation", equation}}));
    ASSERT_TRUE(close(run(builder, inputs, Backend::OneDnn)[0], run(builder, inputs)[0], 0, 1e-12))
        << equation;
  }
}

TEST_F(OneDnnTyped, Cumulative) {
  for (int round = 0; round < 60; ++round) {
    DifferentialTest test;
    const ValueId x =
        test.feed(numbers(number_type(), {between(2, 5), between(4, 9), between(33, 300)}, 500));
    ASSERT_TRUE(
        test.agrees(test.node(one_of({"CumSum", "CumProd"}), {x, test.constant(i64({}, {between(-3, 2)}))},
                              {{"exclusive", between(0, 1)}, {"reverse", between(0, 1)}}),
                    0))
        << round;
  }
}

TEST_F(OneDnnTyped, IndexedElements) {
  for (int round = 0; round < 60; ++round) {
    DifferentialTest test;
    const ElementType type = number_type();
    const Shape data = several(3, 8, 12), shape = several(3, 7, 8);
    const int64_t axis = between(0, 2);
    const ValueId x = test.feed(numbers(type, data, 99999)),
                  indices = test.feed(i64(shape, several(element_count(shape), -data[axis], data[axis] - 1)));
    test.output(test.node("GatherElements", {x, indices}, {{"axis", axis}}));
    ASSERT_TRUE(test.agrees(test.node("ScatterElements", {x, indices, test.feed(numbers(type, shape, 99999))},
                                      {{"axis", axis}, {"reduction", one_of({"none", "add", "max", "min"})}}),
                            kFloats.contains(type) ? 1e-6 : 0))
        << round;
  }
  DifferentialTest test;
  test.output(test.node("GatherElements", {test.feed({300}), test.feed(ints(Ints(300, 300)))}));
  EXPECT_TRUE(fails_with("300", [&] { model_of(test).compile().session().run(test.inputs()); }));
}

TEST_F(OneDnnTyped, ScatterOfSlices) {
  for (int round = 0; round < 40; ++round) {
    DifferentialTest test;
    const ElementType type = number_type();
    const Shape data = several(3, 6, 9);
    const int64_t depth = between(1, 3), slices = between(256, 300);
    const ValueId indices = test.feed(
        make_tensor<int64_t>(coin() ? Int32 : Int64, {slices, depth}, several(slices * depth, -6, 5)));
    const ValueId updates =
        test.feed(numbers(type, joined({slices}, {data.begin() + depth, data.end()}), 99999));
    ASSERT_TRUE(test.agrees(test.node("ScatterND", {test.feed(numbers(type, data, 99999)), indices, updates},
                                      {{"reduction", one_of({"none", "add", "max", "min"})}}),
                            0))
        << round;
  }
}

TEST_F(OneDnnTyped, GridSample) {
  for (int round = 0; round < 80; ++round) {
    DifferentialTest test;
    const int64_t batch = between(1, 2);
    Tensor image = random({batch, between(1, 5), between(1, 9), between(1, 9)}, round);
    Tensor grid = random({batch, between(2, 30), between(2, 30), 2}, round, -1.5F, 1.5F);
    if (coin()) image.mutable_data<float>()[0] = INFINITY;
    std::ranges::copy(std::array{NAN, 0.F, -1.F, 1.F, INFINITY, 0.3F, 9.F, NAN},
                      grid.mutable_data<float>().begin());
    ASSERT_TRUE(test.agrees(
        test.node("GridSample", {test.feed(image), test.feed(grid)},
                  {{"align_corners", between(0, 1)}, {"padding_mode", one_of({"zeros", "border"})}})))
        << round;
  }
}

TEST_F(OneDnnTyped, ProductsInFloat64) {
  for (int round = 0; round < 60; ++round) {
    DifferentialTest test;
    const int64_t depth = between(16, 90);
    const auto doubles = [&](const Shape& shape) { return smooth(Float64, shape); };
    const Tensor right = doubles(joined(coin() ? Shape{} : Shape{between(1, 3)}, {depth, between(16, 150)}));
    const ValueId left = test.feed(doubles(joined(coin() ? Shape{} : Shape{2, 1, between(1, 40)}, {depth})));
    ASSERT_TRUE(
        test.agrees(test.node("MatMul", {left, coin() ? test.constant(right) : test.feed(right)}), 1e-14))
        << round;
  }
}

TEST_F(OneDnnTyped, GemmInFloat64) {
  for (int round = 0; round < 30; ++round) {
    const int64_t m = between(1, 30), k = between(16, 60), n = between(16, 90), is_transposed = between(0, 1);
    DifferentialTest test;
    const Tensor right = smooth(Float64, is_transposed != 0 ? Shape{n, k} : Shape{k, n});
    ASSERT_TRUE(test.agrees(
        test.node("Gemm",
                  {test.feed(smooth(Float64, {m, k})), coin() ? test.constant(right) : test.feed(right),
                   coin() ? test.feed(smooth(Float64, {coin() ? m : 1, coin() ? n : 1})) : kAbsent},
                  {{"transB", is_transposed}, {"alpha", 0.3F}, {"beta", static_cast<float>(between(0, 2))}}),
        1e-14))
        << round;
  }
}

TEST_F(OneDnnTyped, ProductsOfIntegersWrapAround) {
  for (int round = 0; round < 30; ++round) {
    const ElementType type = coin() ? Int32 : Int64;
    const int64_t depth = between(16, 60);
    DifferentialTest test;
    ASSERT_TRUE(
        test.agrees(test.node("MatMul", {test.feed(numbers(type, {between(1, 2), 1, between(1, 70), depth})),
                                         test.feed(numbers(type, {between(1, 3), depth, between(16, 90)}))}),
                    0))
        << round;
  }
}

TEST_F(OneDnnTyped, Distances) {
  for (int round = 0; round < 30; ++round) {
    const ElementType type = coin() ? Float32 : Float64;
    const int64_t depth = between(8, 40);
    DifferentialTest test(1);
    ASSERT_TRUE(test.agrees(test.node("com.microsoft.CDist",
                                      {test.feed(smooth(type, {between(1, 150), depth})),
                                       test.feed(smooth(type, {between(32, 90), depth}))},
                                      {{"metric", one_of({"euclidean", "sqeuclidean"})}}),
                            type == Float32 ? 1e-6 : 1e-14))
        << round;
  }
}

TEST_F(OneDnnTyped, FourierTransforms) {
  for (int round = 0; round < 150; ++round) {
    const ElementType type = coin() ? Float32 : Float64;
    const bool is_inverse = coin(), is_real = coin(), is_onesided = is_real != is_inverse && coin();
    const int64_t axis = between(0, 2);
    Shape shape = joined(several(3, 1, 4), {is_real ? 1 : 2});
    shape[axis] = between(2, 31) * (is_inverse && is_onesided ? 1 : between(1, 4));
    Tensor signal = smooth(type, shape);
    if (type == Float32 && round % 10 == 0) signal.mutable_data<float>().back() = INFINITY;
    DifferentialTest test;
    const ValueId length = coin() ? test.constant(i64({}, {between(2, 31) * between(1, 3)})) : kAbsent;
    ASSERT_TRUE(test.agrees(test.node("DFT", {test.feed(signal), length, test.constant(i64({}, {axis}))},
                                      {{"inverse", int64_t{is_inverse}}, {"onesided", int64_t{is_onesided}}}),
                            type == Float32 ? 1e-6 : 1e-13))
        << round;
  }
}

TEST_F(OneDnnTyped, ShortTimeFourierTransforms) {
  for (int round = 0; round < 40; ++round) {
    const bool is_real = coin(), has_window = coin();
    const int64_t length = between(2, 31) * between(1, 4);
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node("STFT",
                  {test.feed({between(1, 2), length + between(0, 90), is_real ? 1 : 2}),
                   test.constant(i64({}, {between(1, 40)})), has_window ? test.feed({length}) : kAbsent,
                   !has_window || coin() ? test.constant(i64({}, {length})) : kAbsent},
                  {{"onesided", is_real ? between(0, 1) : 0}}),
        1e-6))
        << round;
  }
}

}  // namespace
}  // namespace sardonyx::test
