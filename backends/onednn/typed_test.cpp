// The kernels for integers, booleans, float64 and halves, on the numbers at which types differ.
#include <algorithm>
#include <array>
#include <cmath>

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

  ElementType number_type() { return std::array{Float32, Float64, Int32, Int64}[between(0, 3)]; }
};

TEST_F(OneDnnTyped, Elementwise) {
  const std::pair<Strings, std::vector<ElementType>> groups[] = {
      {{"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"},
       {UInt8, Int32, Int64, Float16, BFloat16, Float32, Float64}},
      {{"Add", "Sub", "Mul", "Div", "Min", "Max"}, {UInt8, Int32, Int64, Float64}},
      {{"BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "Abs", "Sign"}, {UInt8, Int32, Int64}},
      {{"Neg", "Abs", "Relu", "Sign"}, {Int32, Int64, Float64}},
      {{"IsNaN", "Floor", "Ceil", "Sign"}, {Float16, BFloat16, Float64}},
      {{"And", "Or", "Xor", "Equal", "Not"}, {Bool}}};
  const Strings unary{"BitwiseNot", "Abs", "Sign", "Neg", "Relu", "IsNaN", "Floor", "Ceil", "Not"};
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

TEST_F(OneDnnTyped, Casts) {
  const std::vector<ElementType> wide{Bool, Float32, Float64},
      any{Bool, UInt8, Int32, Int64, Float32, Float64};
  const std::pair<std::vector<ElementType>, std::vector<ElementType>> groups[] = {
      {{Bool, UInt8, Int32, Int64}, any},
      {{Float16, BFloat16, Float32, Float64}, wide},
      {{Bool, UInt8, Float32, Float16, BFloat16}, {Float16, BFloat16}}};
  for (const auto& [sources, targets] : groups) {
    for (const ElementType from : sources) {
      for (const ElementType to : targets) {
        if (from == to) continue;
        DifferentialTest test;
        ASSERT_TRUE(test.agrees(
            test.node("Cast", {test.feed(numbers(from, {2, 1031}))}, {{"to", static_cast<int64_t>(to)}}), 0))
            << to_string(from) << " to " << to_string(to);
      }
    }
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
    const int64_t length = between(90, 700);
    const ValueId x = test.feed(numbers(number_type(), {between(3, 40), length}, coin() ? 8 : 600));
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
                                      {{"axis", axis}, {"reduction", one_of({"none", "add"})}}),
                            kFloats.contains(type) ? 1e-6 : 0))
        << round;
  }
  DifferentialTest test;
  test.output(test.node("GatherElements", {test.feed({300}), test.feed(ints(Ints(300, 300)))}));
  EXPECT_TRUE(fails_with("300", [&] { model_of(test).compile().session().run(test.inputs()); }));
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
    const auto doubles = [&](const Shape& shape) {
      return make_tensor<double>(Float64, shape, widen<double>(random(shape, round)));
    };
    const Tensor right = doubles(joined(coin() ? Shape{} : Shape{between(1, 3)}, {depth, between(16, 150)}));
    const ValueId left = test.feed(doubles(joined(coin() ? Shape{} : Shape{2, 1, between(1, 40)}, {depth})));
    ASSERT_TRUE(
        test.agrees(test.node("MatMul", {left, coin() ? test.constant(right) : test.feed(right)}), 1e-14))
        << round;
  }
}

}  // namespace
}  // namespace sardonyx::test
