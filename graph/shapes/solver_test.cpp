#include <fmt/format.h>

#include "conformance/test_support.h"
#include "graph/shapes/shape_hints.h"
#include "graph/shapes/sizing.h"
#include "runtime/model_access.h"

namespace sardonyx {
namespace {

using namespace test;
using Sizes = std::vector<DeclaredSize>;

constexpr ElementType kFloat = ElementType::Float32;

class ShapeSolver : public testing::Test, public GraphBuilder {
 protected:
  ValueId floats(const Sizes& shape, std::string name = {}) {
    return input(name.empty() ? fmt::format("x{}", input_count_++) : std::move(name), kFloat, shape);
  }
  ValueId weights(Shape shape) { return constant(Tensor(kFloat, std::move(shape))); }
  ValueId list(const Ints& values) { return constant(ints(values)); }
  void declare_output(ValueId value, const Sizes& shape) {
    declare(value, kFloat, shape);
    output(value);
  }

  std::string shape(ValueId value) const { return inferred(*this, value); }
  ShapeReport report(const ShapeQuery& query = {}) const { return model_of(*this).infer_shapes(query); }
  std::string shape(ValueId value, const ShapeQuery& query) const {
    return to_string(*report(query).values[value].shape);
  }
  Graph parsed() const { return ModelAccess::unwrap(model_of(*this)).graph; }

  /// An If on an input, whose branches apply one operator each to `x` and, if given, a weight.
  ValueId choose(ValueId x, const char* first, const char* second, const std::optional<Shape>& weight = {}) {
    const auto branch = [](const char* op, const std::optional<Shape>& weight_shape) {
      GraphBuilder inner;
      std::vector<ValueId> inputs{inner.capture()};
      if (weight_shape) inputs.push_back(inner.constant(Tensor(kFloat, *weight_shape)));
      inner.output(inner.node(op, inputs));
      return inner.build_subgraph();
    };
    const ValueId condition = input(fmt::format("condition{}", input_count_++), ElementType::Bool, {});
    return node_with_outputs(1, "If", {condition},
                             {{"then_branch", branch(first, weight)}, {"else_branch", branch(second, {})}},
                             {x})[0];
  }

 private:
  int input_count_ = 0;
};

TEST_F(ShapeSolver, Broadcasts) {
  const ValueId a = floats({2, 1, 2});
  const ValueId b = floats({3, 1});
  EXPECT_EQ(shape(node("Add", {a, b})), "[2, 3, 2]");
  EXPECT_EQ(shape(node("Add", {b, a})), "[2, 3, 2]");
  EXPECT_EQ(shape(node("Add", {floats({1, 10, 10, 1}), floats({1, 1, 10, 10})})), "[1, 10, 10, 10]");
  EXPECT_EQ(shape(node("Add", {floats({"m", "n"}), floats({"k", 4})})), "[broadcast(m, k), 4]");
  EXPECT_EQ(report().conditions, (Strings{"n <= 4", "m == k or 1 in (m, k)", "n in (1, 4)"}));
}

TEST_F(ShapeSolver, Reshapes) {
  EXPECT_EQ(shape(node("Reshape", {floats({10, 2, 5}), list({10, 1, -1})})), "[10, 1, 10]");
  const ValueId x = floats({10, 2, 10});
  EXPECT_EQ(shape(node("Reshape", {x, list({10, -1})})), "[10, 20]");
  EXPECT_EQ(shape(node("Reshape", {x, list({5, -1, 2, 2})})), "[5, 10, 2, 2]");
  EXPECT_EQ(shape(node("Reshape", {x, list({1, -1, 2, 1, 10, 1})})), "[1, 10, 2, 1, 10, 1]");
}

TEST_F(ShapeSolver, Squeezes) {
  const ValueId x = floats({1, 2, 1, 4});
  EXPECT_EQ(shape(node("Squeeze", {x})), "[2, 4]");
  EXPECT_EQ(shape(node("Squeeze", {x, list({2})})), "[1, 2, 4]");
  EXPECT_EQ(shape(node("Squeeze", {floats({1, 1, 1, 1})})), "[]");
  EXPECT_EQ(shape(node("Squeeze", {floats({"batch", 4})})), "unknown rank");
}

TEST_F(ShapeSolver, ResizesAndReduces) {
  const ValueId x = floats({1, 5, 5, 3});
  EXPECT_EQ(shape(node("Resize", {x, kAbsent, kAbsent, list({2, 10, 10, 3})})), "[2, 10, 10, 3]");
  EXPECT_EQ(shape(node("Resize", {x, kAbsent, constant(f32({4}, {1, 6, 2, 1}))})), "[1, 30, 10, 3]");
  const ValueId scales = node("Concat", {constant(f32({1}, {1})), constant(f32({1}, {2}))}, {{"axis", 0}});
  EXPECT_EQ(shape(node("Resize", {floats({"n", "w"}), kAbsent, scales})), "[n, 2*w]");
  EXPECT_EQ(shape(node("ReduceMean", {floats({10, 2, 10, 9}), list({1, 3})}, {{"keepdims", 0}})), "[10, 10]");
}

TEST_F(ShapeSolver, LearnsOfInputsFromTheirConsumers) {
  const ValueId multiplied = floats({"?", "?"});
  node("MatMul", {multiplied, weights({96, 10})});
  EXPECT_EQ(shape(multiplied), "[?, 96]");
  const ValueId reshaped = floats({"?", 2, 6});
  node("Reshape", {reshaped, list({9, 4})});
  EXPECT_EQ(shape(reshaped), "[3, 2, 6]");
  const ValueId squeezed = floats({2, "?", 4});
  node("Squeeze", {squeezed, list({1})});
  EXPECT_EQ(shape(squeezed), "[2, 1, 4]");
}

TEST_F(ShapeSolver, GoesBackThroughABroadcastOnlyWhereThatIsSound) {
  const ValueId decided = floats({"?"});
  declare_output(node("Add", {decided, floats({1})}), {7});
  EXPECT_EQ(shape(decided), "[7]");
  const ValueId open = floats({"?"});
  declare_output(node("Add", {open, floats({7})}), {7});
  EXPECT_EQ(shape(open), "[?]");
  const ValueId either = floats({"?"});
  const ValueId sum = node("Add", {either, floats({"?"})});
  declare_output(node("Relu", {sum}), {7});
  EXPECT_EQ(shape(either), "[?]");
  EXPECT_EQ(shape(sum), "[7]");
  const ValueId one = floats({"?"});
  declare_output(node("Add", {one, floats({"?"})}), {1});
  EXPECT_EQ(shape(one), "[1]");
}

TEST_F(ShapeSolver, RanksFlowBackwards) {
  const ValueId x = input({.name = "x"});
  declare_output(node("Transpose", {node("Relu", {x})}), {2, 3});
  EXPECT_EQ(shape(x), "[3, 2]");
  EXPECT_EQ(report().values[x].type.element, kFloat);
}

TEST_F(ShapeSolver, AStridedConvolutionGivesAnInterval) {
  const ValueId y = node("Conv", {floats({1, 3, "height"}), weights({8, 3, 3})},
                         {{"strides", Ints{2}}, {"pads", Ints{1, 1}}});
  output(y, "y");
  EXPECT_EQ(shape(y), "[1, 8, (height+1)//2]");
  EXPECT_EQ(report({.shapes = {{"y", {{1}, {8}, {5}}}}}).conditions, Strings{"9 <= height <= 10"});
}

TEST_F(ShapeSolver, FollowsShapeArithmetic) {
  const ValueId x = floats({"batch", "seq", 768});
  const ValueId leading = node("Slice", {node("Shape", {x}), list({0}), list({2})});
  const ValueId heads = node("Reshape", {x, node("Concat", {leading, list({12, -1})}, {{"axis", 0}})});
  EXPECT_EQ(shape(heads), "[batch, seq, 12, 64]");
  EXPECT_EQ(shape(node("Reshape", {heads, list({-1, 768})})), "[batch*seq, 768]");
  const ValueId length = node("Gather", {leading, list({1})});
  const ValueId positions = node("Slice", {weights({512, 768}), list({0}), length});
  EXPECT_EQ(shape(node("Add", {x, positions})), "[batch, seq, 768]");
  EXPECT_EQ(report().conditions, Strings{"seq <= 512"});
}

TEST_F(ShapeSolver, FollowsSizesThroughExactFloatArithmetic) {
  const ValueId size = node("Gather", {node("Shape", {floats({"h"})}), constant(i64({}, {0}))});
  const ValueId real = node("Cast", {size}, {{"to", 1}});
  const auto with = [&](const char* op, ValueId x, double number) {
    return node(op, {x, constant(f32({}, {number}))});
  };
  const auto listed = [&](ValueId x) { return node("Unsqueeze", {x, list({0})}); };
  const auto as_integer = [&](ValueId x) { return node("Cast", {x}, {{"to", 7}}); };
  const ValueId pair =
      node("Concat",
           {listed(node("Floor", {with("Mul", real, 1.5)})), listed(node("Ceil", {with("Div", real, 7)}))},
           {{"axis", 0}});
  const ValueId y = node("ConstantOfShape", {as_integer(pair)});
  output(y);
  EXPECT_EQ(shape(y), "[3*h//2, (h+6)//7]");
  for (const int64_t h : {1, 7, 15})
    EXPECT_EQ(run(*this, {ramp({h})})[0].shape(), (Shape{3 * h / 2, (h + 6) / 7}));

  const auto sized_by = [&](ValueId x) { return shape(node("ConstantOfShape", {listed(as_integer(x))})); };
  EXPECT_EQ(sized_by(with("Mul", real, 0.25)), "[h//4]");
  EXPECT_EQ(sized_by(with("Mul", real, 0.7)), "[?]");
  EXPECT_EQ(sized_by(with("Mul", real, 1e-9)), "[?]");
  EXPECT_EQ(sized_by(with("Mul", with("Div", real, 7), 7)), "[?]");
}

TEST_F(ShapeSolver, ASizeThatDependsOnDataHasItsOwnSymbol) {
  EXPECT_EQ(shape(node("Flatten", {node("NonZero", {floats({"m", "n"})})}, {{"axis", 0}})), "[1, 2*?1]");
  EXPECT_EQ(report().data_bounds, Strings{"?1 <= m*n"});
}

TEST_F(ShapeSolver, SymbolsArePythonIdentifiers) {
  const ValueId flat =
      node("Flatten", {floats({"batch size", "batch-size", "lambda", "?"}, "in:0")}, {{"axis", 0}});
  EXPECT_EQ(shape(flat), "[1, batch_size*batch_size_2*lambda_*in_0_3]");
  EXPECT_EQ(shape(flat, {.dims = {{"batch size", 2}, {"lambda_", 3}, {"in_0_3", 5}}}),
            "[1, 30*batch_size_2]");
}

TEST_F(ShapeSolver, TakesPins) {
  const ValueId x = floats({"batch", 4}, "x");
  const ValueId y = node("Concat", {x, floats({"batch", "width"})}, {{"axis", 1}});
  output(y, "y");
  EXPECT_EQ(shape(y, {.dims = {{"batch", 0}}}), "[0, width+4]");
  EXPECT_EQ(shape(y, {.shapes = {{"x", {{.expression = "n"}, {}}}}}), "[n, width+4]");
  EXPECT_EQ(report({.shapes = {{"y", {{}, {10}}}}}).conditions, Strings{"width == 6"});
  EXPECT_TRUE(fails_with("the symbols are batch, width", [&] { report({.dims = {{"bacth", 1}}}); }));
  EXPECT_TRUE(fails_with("no input or output called \"z\"", [&] { report({.shapes = {{"z", {}}}}); }));
  EXPECT_TRUE(fails_with("given for \"x\" does not fit", [&] { report({.shapes = {{"x", {{1}, {5}}}}}); }));
  EXPECT_TRUE(fails_with("given for \"y\" does not fit", [&] { report({.shapes = {{"y", {{1}, {2}}}}}); }));
}

TEST_F(ShapeSolver, AContradictionSaysWhereEachSizeCameFrom) {
  const ValueId words = node("Gather", {weights({9, 768}), input("input_ids", ElementType::Int64, {1, 128})});
  const ValueId types =
      node("Gather", {weights({2, 768}), input("token_type_ids", ElementType::Int64, {1, 64})});
  node("Add", {node("Relu", {words}), types});
  EXPECT_TRUE(fails_with(
      "test model: node \"Add_3\" (Add, opset 29): cannot broadcast [1, 128, 768] with [1, 64, 768]\n"
      "  axis 1 is 128 from input \"input_ids\" and 64 from input \"token_type_ids\"",
      [&] { report(); }));
}

TEST_F(ShapeSolver, AContradictionNamesTheNodeThatFixedASymbol) {
  const ValueId x = floats({2, "width"}, "x");
  node("MatMul", {x, weights({96, 10})});
  node("MatMul", {x, constant(Tensor(kFloat, {64, 10}), "w")});
  EXPECT_TRUE(fails_with(R"("x" is float32 [2, 96], "w" is float32 [64, 10])", [&] { report(); }));
  EXPECT_TRUE(fails_with(R"(96 from input "x" (as node "MatMul_0" requires) and 64 from constant "w")",
                         [&] { report(); }));
}

TEST_F(ShapeSolver, StaleDeclarationsGiveWarnings) {
  const ValueId inner = node("Relu", {floats({"batch", 4})});
  declare(inner, kFloat, {1, 4});
  const ValueId y = node("Relu", {inner});
  declare_output(y, {"batch", 5});
  EXPECT_EQ(shape(y), "[batch, 4]");
  EXPECT_EQ(report().warnings,
            (Strings{"output \"value_2\" is declared as float32 [batch, 5], but is float32 [batch, 4]",
                     "value \"value_1\" is declared as float32 [1, 4], but is float32 [batch, 4]"}));
}

TEST_F(ShapeSolver, ADeclarationThatFailsFurtherOnLeavesNoTrace) {
  const ValueId custom = node("example.Custom", {floats({2})});
  declare(custom, kFloat, {3, 5});
  const ValueId y = node("MatMul", {custom, weights({4, 4})});
  EXPECT_EQ(shape(y), "unknown rank");
  ASSERT_EQ(report().warnings.size(), 1U);
  EXPECT_NE(report().warnings[0].find("which cannot hold"), std::string::npos);
}

TEST_F(ShapeSolver, OneNameForUnequalSizesGivesAWarning) {
  const ValueId x = floats({"n", "n"});
  node("MatMul", {x, weights({3, 4})});
  node("MatMul", {weights({4, 5}), x});
  EXPECT_EQ(shape(x), "[5, 3]");
  EXPECT_EQ(report().warnings.size(), 1U);
}

TEST_F(ShapeSolver, PassesOverUnsupportedOperators) {
  const ValueId x = floats({"batch", 4});
  const ValueId declared = node("example.Custom", {x});
  declare(declared, kFloat, {"batch", 8});
  EXPECT_EQ(shape(node("Transpose", {declared})), "[8, batch]");
  output(node("Relu", {node("example.Other", {x})}), "y");
  EXPECT_EQ(report().unknown_because.at("y"), "node \"Other_2\" (example.Other, opset 29) is not supported");
}

TEST_F(ShapeSolver, WhatABranchRequiresDoesNotEscape) {
  const ValueId x = floats({"batch", "width"});
  EXPECT_EQ(shape(choose(x, "Relu", "Neg")), "[batch, width]");
  EXPECT_EQ(shape(choose(x, "MatMul", "Neg", Shape{96, 10})), "[batch, ?1]");
  EXPECT_EQ(shape(x), "[batch, width]");
}

TEST_F(ShapeSolver, DeeplyNestedBranchesTakeLittleTime) {
  GraphBuilder leaf;
  leaf.capture();
  leaf.output(leaf.node("Relu", {leaf.capture()}));
  GraphPtr branch = leaf.build_subgraph();
  for (int depth = 0; depth < 30; ++depth) {
    GraphBuilder level;
    const std::vector<ValueId> captures{level.capture(), level.capture()};
    level.output(level.node_with_outputs(1, "If", {captures[0]},
                                         {{"then_branch", branch}, {"else_branch", leaf.build_subgraph()}},
                                         captures)[0]);
    branch = level.build_subgraph();
  }
  const std::vector<ValueId> inputs{input("condition", ElementType::Bool, {}), floats({"n"})};
  const Attributes branches{{"then_branch", branch}, {"else_branch", leaf.build_subgraph()}};
  EXPECT_EQ(shape(node_with_outputs(1, "If", {inputs[0]}, branches, inputs)[0]), "[n]");
}

TEST_F(ShapeSolver, FactsTravelBackAlongALongChain) {
  const ValueId x = input({.name = "x"});
  ValueId y = x;
  for (int i = 0; i < 20'000; ++i) y = node("Transpose", {y});
  declare_output(y, {2, 3});
  EXPECT_EQ(shape(x), "[2, 3]");
}

TEST_F(ShapeSolver, AWideNodeCatchesUpWithManyDeclarations) {
  const ValueId x = floats({2});
  std::vector<ValueId> parts(5000);
  for (ValueId& part : parts) declare(part = node("example.Custom", {x}), kFloat, {2, 3});
  const ValueId y = node("Sum", parts);
  EXPECT_EQ(shape(y), "[2, 3]");

  declare(parts.back(), kFloat, {2, 4});
  EXPECT_EQ(shape(y), "unknown rank");
  EXPECT_TRUE(report().warnings.at(0).starts_with("the declared shapes cannot all hold"));
}

TEST_F(ShapeSolver, LongNamesAreNotRepeatedInFull) {
  const std::string name(10'000, 'n');
  EXPECT_EQ(shape(floats({name})), "[" + name.substr(0, 256) + "]");
  output(node("Relu", {input({.name = name})}), "y");
  EXPECT_LT(report().unknown_because.at("y").size(), 2000U);
}

TEST_F(ShapeSolver, HintsTrustOnlyInputsAndSurviveContradictions) {
  const ValueId x = floats({"n", "n"});
  const ValueId wrong = node("MatMul", {floats({2, 3}), weights({4, 4})});
  const ValueId y = node("MatMul", {x, weights({96, 10})});
  declare_output(y, {1, 10});
  const std::vector<ShapeHint> hints = shape_hints(parsed());
  EXPECT_EQ(hints[y].shape, (Shape{ShapeHint::kVaries, 10}));
  EXPECT_EQ(hints[wrong].type.element, kFloat);
}

TEST_F(ShapeSolver, SizerSizesOneNodeAtATime) {
  const ValueId x = floats({});
  node("Add", {x, x});
  node("Shape", {x});
  node("NonZero", {x});
  node("MatMul", {x, x});
  const Graph graph = parsed();
  const ValueType type{.kind = ValueKind::Tensor, .element = kFloat};
  const SizedValue wide{type, Shape{2, 3}};
  const SizedValue tall{type, Shape{int64_t{1} << 40, 1}};
  const SizedValue flat{type, Shape{1, int64_t{1} << 40}};
  Sizer sizer;
  const auto size = [&](int index, const std::vector<const SizedValue*>& inputs) {
    return sizer.size_outputs(graph.nodes[index], inputs).at(0);
  };
  EXPECT_EQ(size(0, {&wide, &wide}).shape, (Shape{2, 3}));
  EXPECT_TRUE(close(size(1, {&wide}).constant->tensor(), ints({2, 3})));
  EXPECT_FALSE(size(2, {&wide}).shape);
  EXPECT_TRUE(
      fails_with("cannot broadcast [2, 3] with [1099511627776, 1]", [&] { size(0, {&wide, &tall}); }));
  EXPECT_TRUE(fails_with("too many elements", [&] { size(0, {&tall, &flat}); }));
  EXPECT_TRUE(
      fails_with("3 is not 2 (given float32 [2, 3], float32 [2, 3])", [&] { size(3, {&wide, &wide}); }));
}

}  // namespace
}  // namespace sardonyx
