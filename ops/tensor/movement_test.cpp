// The shape rules of the operators that move elements, forwards and backwards.
#include <limits>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using Sizes = std::vector<DeclaredSize>;
constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();
constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();

/// A builder with short names for the steps of an exporter's shape arithmetic.
class Sketch : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  ValueId floats(const Sizes& sizes) { return input(next_name(), ElementType::Float32, sizes); }
  ValueId integers(const Sizes& sizes) { return input(next_name(), ElementType::Int64, sizes); }
  ValueId unranked() {
    return input({.name = next_name(), .type = {ValueKind::Tensor, ElementType::Float32}});
  }
  ValueId list(const Ints& values) { return constant(ints(values)); }
  ValueId scalar(int64_t value) { return constant(i64({}, {value})); }
  ValueId size(ValueId x, int64_t axis) { return node("Gather", {node("Shape", {x}), scalar(axis)}); }
  ValueId size_list(ValueId x, int64_t axis) { return node("Unsqueeze", {size(x, axis), list({0})}); }
  ValueId join(const std::vector<ValueId>& parts, int axis = 0) {
    return node("Concat", parts, {{"axis", axis}});
  }

  std::string shape(ValueId value) const { return inferred(*this, value); }
  /// The elements of an integer list, seen as the shape that they describe.
  std::string elements(ValueId list) { return shape(node("ConstantOfShape", {list})); }
  /// The shape of `x`, given that `y` is an output with these sizes.
  std::string shape_given(ValueId x, ValueId y, const Sizes& sizes) {
    declare(y, ElementType::Float32, sizes);
    output(y);
    return shape(x);
  }

 private:
  std::string next_name() { return "x" + std::to_string(input_count_++); }

  int input_count_ = 0;
};

/// Of a node with one float input followed by constant lists.
std::string result(std::string_view op, const Sizes& sizes, const std::vector<Ints>& lists = {},
                   const Attributes& attributes = {}) {
  Sketch g;
  std::vector<ValueId> inputs{g.floats(sizes)};
  for (const Ints& values : lists) inputs.push_back(g.list(values));
  return g.shape(g.node(op, inputs, attributes));
}

/// The same backwards, for an input of unknown rank.
std::string source(std::string_view op, const Sizes& output, const std::vector<Ints>& lists = {},
                   const Attributes& attributes = {}) {
  Sketch g;
  std::vector<ValueId> inputs{g.unranked()};
  for (const Ints& values : lists) inputs.push_back(g.list(values));
  return g.shape_given(inputs[0], g.node(op, inputs, attributes), output);
}

TEST(ReshapeRule, SolvesTheFreeAxis) {
  EXPECT_EQ(result("Reshape", {10, 2, 5}, {{10, 1, -1}}), "[10, 1, 10]");
  EXPECT_EQ(result("Reshape", {10, 2, 10}, {{10, -1}}), "[10, 20]");
  EXPECT_EQ(result("Reshape", {10, 2, 10}, {{5, -1, 2, 2}}), "[5, 10, 2, 2]");
  EXPECT_EQ(result("Reshape", {10, 2, 10}, {{1, -1, 2, 1, 10, 1}}), "[1, 10, 2, 1, 10, 1]");
  EXPECT_EQ(result("Reshape", {"n", 12, 64}, {{0, -1}}), "[n, 768]");
  EXPECT_EQ(result("Reshape", {"n", 6}, {{-1, 2}}), "[3*n, 2]");
}

TEST(ReshapeRule, SolvesAnInputSize) {
  Sketch g;
  const ValueId x = g.floats({"?", 2, 6});
  g.node("Reshape", {x, g.list({9, 4})});
  EXPECT_EQ(g.shape(x), "[3, 2, 6]");

  const ValueId other = g.floats({"?", 6});
  EXPECT_EQ(g.shape_given(other, g.node("Reshape", {other, g.list({-1, 4})}), {9, 4}), "[6, 6]");
}

TEST(ReshapeRule, SplitsAndMergesAttentionHeads) {
  Sketch g;
  const ValueId x = g.floats({"batch", "seq", 768});
  const ValueId batch = g.size_list(x, 0), seq = g.size_list(x, 1);
  const ValueId heads = g.node("Reshape", {x, g.join({batch, seq, g.list({-1, 64})})});
  EXPECT_EQ(g.shape(heads), "[batch, seq, 12, 64]");
  const ValueId rows = g.node("Reshape", {heads, g.list({-1, 768})});
  EXPECT_EQ(g.shape(rows), "[batch*seq, 768]");
  EXPECT_EQ(g.shape(g.node("Reshape", {rows, g.join({batch, g.list({-1, 768})})})), "[batch, seq, 768]");
}

TEST(ReshapeRule, DoesNotTakeASizeThatMayBeZeroLiterally) {
  Sketch g;
  const ValueId other = g.floats({"n"});
  const ValueId maybe_zero = g.node("Sub", {g.size_list(other, 0), g.list({1})});
  const ValueId target = g.join({maybe_zero, g.list({6})});
  const ValueId x = g.floats({4, 6});
  // n may be 5, or 1 so that the 4 is copied.
  EXPECT_EQ(g.shape(g.node("Reshape", {x, target})), "[4, 6]");
  EXPECT_EQ(g.shape(other), "[n]");
}

TEST(ReshapeRule, KeepsWhatIsKnownOfAPartlyUnknownTarget) {
  Sketch g;
  EXPECT_EQ(g.shape(g.node("Reshape", {g.floats({4, 6}), g.integers({3})})), "[?, ?, ?]");
  EXPECT_EQ(g.shape(g.node("Reshape", {g.floats({4, 6}), g.join({g.integers({1}), g.list({8})})})), "[3, 8]");
  EXPECT_EQ(g.shape(g.node("Reshape", {g.unranked(), g.list({0, 5, -1})})), "[?, 5, ?]");
}

TEST(SqueezeRule, RemovesUnitAxes) {
  EXPECT_EQ(result("Squeeze", {1, 2, 1, 4}), "[2, 4]");
  EXPECT_EQ(result("Squeeze", {1, 2, 1, 4}, {{2}}), "[1, 2, 4]");
  EXPECT_EQ(result("Squeeze", {1, 1, 1, 1}), "[]");
  EXPECT_EQ(result("Squeeze", {"n", 1, 4}), "unknown rank");
  EXPECT_EQ(result("Unsqueeze", {"n", 4}, {{-1, 0}}), "[1, n, 4, 1]");
}

TEST(SqueezeRule, SolvesTheInput) {
  Sketch g;
  const ValueId x = g.floats({2, "?", 4});
  g.node("Squeeze", {x, g.list({1})});
  EXPECT_EQ(g.shape(x), "[2, 1, 4]");

  const ValueId other = g.floats({2, "?", 4});
  EXPECT_EQ(g.shape_given(other, g.node("Squeeze", {other}), {2, 4}), "[2, 1, 4]");
}

TEST(MovementRules, WorkBackwardsFromAnOutputAlone) {
  EXPECT_EQ(source("Identity", {2, 4}), "[2, 4]");
  EXPECT_EQ(source("Squeeze", {2, 4}, {{-1}}), "[2, 4, 1]");
  EXPECT_EQ(source("Unsqueeze", {2, 1, 4}, {{1}}), "[2, 4]");
  EXPECT_EQ(source("Transpose", {2, 3, 4}), "[4, 3, 2]");
  EXPECT_EQ(source("Transpose", {2, 3, 4}, {}, {{"perm", Ints{1, 2, 0}}}), "[4, 2, 3]");
  EXPECT_EQ(source("Tile", {6, 8}, {{3, 2}}), "[2, 4]");
  EXPECT_EQ(source("Pad", {6, 8}, {{1, 0, 2, -1}}), "[3, 9]");
  EXPECT_EQ(source("Gather", {6, 2}, {{0, 0}}, {{"axis", 1}}), "[6, ?]");
  EXPECT_EQ(source("DepthToSpace", {1, 3, 8, 6}, {}, {{"blocksize", 2}}), "[1, 12, 4, 3]");
}

TEST(MovementRules, SolveOneUnknownPart) {
  Sketch g;
  const ValueId part = g.unranked();
  EXPECT_EQ(g.shape_given(part, g.join({g.floats({2, 3}), part}, 1), {2, 10}), "[2, 7]");
  const ValueId whole = g.unranked();
  EXPECT_EQ(g.shape_given(whole, g.node_with_outputs(3, "Split", {whole, g.list({1, 2, 4})})[1], {2, 5}),
            "[7, 5]");
  const ValueId image = g.floats({2, "?", 4});
  EXPECT_EQ(g.shape_given(image, g.node("Flatten", {image}), {2, 12}), "[2, 3, 4]");

  Sketch old(13);
  const ValueId halved = old.unranked();
  EXPECT_EQ(old.shape_given(halved, old.node_with_outputs(2, "Split", {halved})[1], {3}), "[6]");
}

TEST(SliceRule, ReachesTheEndsWithoutOverflow) {
  EXPECT_EQ(result("Slice", {"n"}, {{0}, {kInt64Max}}), "[n]");
  EXPECT_EQ(result("Slice", {"n"}, {{0}, {std::numeric_limits<int32_t>::max()}}), "[n]");
  EXPECT_EQ(result("Slice", {"n"}, {{-1}, {kInt64Min}, {0}, {-1}}), "[n]");
  EXPECT_EQ(result("Slice", {"n"}, {{kInt64Max}, {kInt64Min}}), "[0]");
  EXPECT_EQ(result("Slice", {"n"}, {{-1}, {kInt64Max}}), "[1]");
  EXPECT_EQ(result("Slice", {"n"}, {{1}, {kInt64Max}}), "[n-1]");
  EXPECT_EQ(result("Slice", {"n"}, {{0}, {kInt64Max}, {0}, {2}}), "[(n+1)//2]");
}

TEST(SliceRule, TakesSymbolicPositions) {
  Sketch g;
  const ValueId tokens = g.floats({"seq"});
  const ValueId seq = g.size_list(tokens, 0);
  EXPECT_EQ(g.shape(g.node("Slice", {g.floats({1, 512}), g.list({0}), seq, g.list({1})})),
            "[1, min(seq, 512)]");
  const ValueId all = g.join({g.floats({"past"}), tokens});
  EXPECT_EQ(g.shape(g.node("Slice", {all, g.node("Neg", {seq}), g.list({kInt64Max})})), "[seq]");
  EXPECT_EQ(g.shape(g.node("Slice", {g.floats({3, 9}), g.integers({1}), seq, g.list({1})})), "[3, ?]");
}

TEST(RangeRule, CountsSymbolicSteps) {
  Sketch g;
  const ValueId past = g.floats({"past"});
  const ValueId start = g.size(past, 0), limit = g.size(g.join({past, g.floats({"seq"})}), 0);
  EXPECT_EQ(g.shape(g.node("Range", {start, limit, g.scalar(1)})), "[seq]");
  EXPECT_EQ(g.shape(g.node("Range", {limit, start, g.scalar(-1)})), "[seq]");
  EXPECT_EQ(g.shape(g.node("Range", {limit, start, g.scalar(1)})), "[0]");
}

TEST(ExpandRule, HasARankFromTheLengthOfTheShape) {
  Sketch g;
  EXPECT_EQ(g.shape(g.node("Expand", {g.floats({5, 1}), g.integers({3})})), "[?, 5, ?]");
  EXPECT_EQ(result("Expand", {"n", 1}, {{2, 1, 4}}), "[2, n, 4]");
}

TEST(SymbolicElements, SurviveEveryRearrangement) {
  Sketch g;
  const ValueId sizes = g.node("Shape", {g.floats({"a", "b", "c", "d"})});
  const ValueId square = g.node("Reshape", {sizes, g.list({2, 2})});
  const auto flat = [&](ValueId value) { return g.elements(g.node("Reshape", {value, g.list({-1})})); };
  EXPECT_EQ(flat(g.node("Transpose", {square})), "[a, c, b, d]");
  EXPECT_EQ(flat(g.node("Gather", {square, g.list({-1})}, {{"axis", 1}})), "[b, d]");
  EXPECT_EQ(flat(g.node_with_outputs(2, "Split", {square}, {{"axis", 1}, {"num_outputs", 2}})[1]), "[b, d]");
  EXPECT_EQ(flat(g.join({square, g.constant(i64({2, 1}, {7, 8}))}, 1)), "[a, b, 7, c, d, 8]");
  EXPECT_EQ(flat(g.node("Tile", {square, g.list({1, 2})})), "[a, b, a, b, c, d, c, d]");
  EXPECT_EQ(flat(g.node("Expand", {g.node("Squeeze", {g.size_list(square, 0)}), g.list({3})})), "[2, 2, 2]");
}

TEST(SymbolicElements, FollowPyTorchsPads) {
  Sketch g;
  const ValueId x = g.floats({"n", "w"});
  const ValueId zeros = g.node("ConstantOfShape", {g.list({2})}, {{"value", make_constant(ints({0}))}});
  const ValueId pairs = g.node("Reshape", {g.join({g.list({0}), g.size_list(x, 1), zeros}), g.list({-1, 2})});
  const ValueId flipped =
      g.node("Slice", {pairs, g.list({-1}), g.list({-kInt64Max}), g.list({0}), g.list({-1})});
  const ValueId pads = g.node("Reshape", {g.node("Transpose", {flipped}), g.list({-1})});
  EXPECT_EQ(g.shape(g.node("Pad", {x, pads})), "[n, 2*w]");
}

TEST(GatherRule, StatesThatIndicesAreInRange) {
  EXPECT_TRUE(fails_with("index 3 is out of range", [] { result("Gather", {3}, {{0, 3}}); }));

  // Once position 9 is known to exist, so do the first five.
  Sketch g;
  const ValueId x = g.floats({"n"});
  g.node("GatherElements", {x, g.list({9})});
  EXPECT_EQ(g.shape(g.node("Slice", {x, g.list({0}), g.list({5})})), "[5]");
}

TEST(SelectionRules, NameSizesThatDependOnData) {
  EXPECT_TRUE(result("NonZero", {"n", 3}).starts_with("[2, ?"));
  EXPECT_EQ(result("Unique", {1, 3}, {}, {{"axis", 0}}), "[1, 3]");

  Sketch g;
  const auto outputs = g.node_with_outputs(4, "Unique", {g.floats({"n", 3})});
  EXPECT_NE(g.shape(outputs[0]), "[?]");
  EXPECT_EQ(g.shape(outputs[3]), g.shape(outputs[0]));
  EXPECT_EQ(g.shape(outputs[2]), "[3*n]");
}

}  // namespace
}  // namespace sardonyx::test
