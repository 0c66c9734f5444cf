// The shape rules of element-wise operators and reductions.
#include <utility>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

/// Computes with the shape of an input of [batch, seq], as exporters do.
class ShapeArithmetic : public testing::Test {
 protected:
  ValueId node(std::string_view op, std::vector<ValueId> inputs, Attributes attributes = {}) {
    return builder.node(op, std::move(inputs), std::move(attributes));
  }
  ValueId number(int64_t value) { return builder.constant(i64({}, {value})); }
  ValueId cast(ValueId value, ElementType type) {
    return node("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
  }

  /// A vector's elements, read off a tensor that has them as its shape.
  std::string elements(ValueId vector) {
    const ValueId filled = node("ConstantOfShape", {cast(vector, ElementType::Int64)});
    builder.output(filled);
    return inferred(builder, filled);
  }

  GraphBuilder builder;
  ValueId shape = node("Shape", {builder.input("x", ElementType::Float32, {"batch", "seq"})});
};

TEST_F(ShapeArithmetic, FollowsArithmetic) {
  EXPECT_EQ(elements(node("Mul", {shape, builder.constant(ints({2, 3}))})), "[2*batch, 3*seq]");
  EXPECT_EQ(elements(node("Sub", {node("Add", {shape, shape}), shape})), "[batch, seq]");
  EXPECT_EQ(elements(node("Abs", {node("Neg", {shape})})), "[batch, seq]");
  EXPECT_EQ(elements(node("Max", {shape, number(1), number(0)})), "[batch, seq]");
  EXPECT_EQ(elements(node("Clip", {shape, number(0), number(1)})), "[1, 1]");
  EXPECT_EQ(elements(node("ReduceProd", {shape})), "[batch*seq]");
  EXPECT_EQ(elements(cast(shape, ElementType::Int32)), "[batch, seq]");
}

TEST_F(ShapeArithmetic, DivisionTruncates) {
  EXPECT_EQ(elements(node("Div", {shape, number(2)})), "[batch//2, seq//2]");
  EXPECT_EQ(elements(node("Neg", {node("Div", {node("Neg", {shape}), number(2)})})), "[batch//2, seq//2]");
  EXPECT_EQ(elements(node("Mod", {node("Mul", {shape, number(4)}), number(2)})), "[0, 0]");
}

TEST_F(ShapeArithmetic, BoundsDecideComparisons) {
  const ValueId is_free = node("Equal", {shape, number(-1)});
  EXPECT_EQ(elements(node("Where", {is_free, number(1), shape})), "[batch, seq]");
  EXPECT_EQ(elements(node("Greater", {shape, number(0)})), "[1, 1]");
  EXPECT_EQ(elements(cast(shape, ElementType::Bool)), "[1, 1]");
  const ValueId undecided = node("Less", {shape, number(5)});
  EXPECT_EQ(elements(node("And", {undecided, is_free})), "[0, 0]");
  EXPECT_EQ(elements(node("Or", {undecided, node("Not", {is_free})})), "[1, 1]");
}

TEST_F(ShapeArithmetic, SolvesSumsBackwards) {
  const ValueId unknown = builder.input("sizes", ElementType::Int32, {1});
  const ValueId first = node("ConstantOfShape", {cast(unknown, ElementType::Int64)});
  const ValueId second =
      node("ConstantOfShape", {node("Add", {cast(unknown, ElementType::Int64), number(2)})});
  builder.output(first);
  builder.output(node("MatMul", {second, builder.constant(ramp({7, 3}))}));
  EXPECT_EQ(inferred(builder, first), "[5]");
}

TEST_F(ShapeArithmetic, ExpressionsThatKeepGrowingAreGivenUp) {
  ValueId previous = builder.input("data", ElementType::Int64, {2}), latest = shape;
  for (int round = 0; round < 30; ++round) {
    for (const char* op : {"Mul", "Add", "Min", "Sub", "Mod", "Max"}) {
      previous = std::exchange(latest, node(op, {latest, previous}));
    }
  }
  EXPECT_EQ(elements(node("Add", {node("Sub", {latest, latest}), shape})), "[batch, seq]");
}

TEST(ReductionShapes, FlowBackwards) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", ElementType::Float32, {"batch", 4, "?"});
  const ValueId mean = builder.node("ReduceMean", {x, builder.constant(ints({-2}))}, {{"keepdims", 0}});
  builder.output(builder.node("MatMul", {mean, builder.constant(ramp({96, 10}))}));
  EXPECT_EQ(inferred(builder, x), "[batch, 4, 96]");
}

TEST(ReductionShapes, HaveARankWithoutTheAxes) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", ElementType::Float32, {2, 3});
  const ValueId axes = builder.input("axes", ElementType::Int64, {2});
  const ValueId sum = builder.node("ReduceSum", {x, axes}, {{"keepdims", 0}});
  builder.output(sum);
  EXPECT_EQ(inferred(builder, sum), "[]");
}

}  // namespace
}  // namespace sardonyx::test
