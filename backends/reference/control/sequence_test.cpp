// Sequences and optionals.
#include <fmt/format.h>

#include "conformance/test_support.h"
#include "loader/test_support.h"

namespace sardonyx::test {
namespace {

Tensor scalar(int64_t value) { return i64({}, {value}); }
Value floats(std::vector<Value> items) { return Sequence{ElementType::Float32, std::move(items)}; }

TEST(SequenceOperators, CountPositionsFromEitherEnd) {
  const Value a = ramp({1}), b = ramp({2}), c = ramp({3});
  EXPECT_TRUE(close(Op("SequenceInsert")(floats({a, b}), c, scalar(-1)), floats({a, c, b})));
  EXPECT_TRUE(close(Op("SequenceInsert")(floats({a, b}), c, scalar(2)), floats({a, b, c})));
  EXPECT_TRUE(close(Op("SequenceErase")(floats({a, b})), floats({a})));
  EXPECT_TRUE(close(Op("SequenceAt")(floats({a, b}), tensor(ElementType::Int32, {}, {-2})), a));
  EXPECT_TRUE(fails_with("position 1", [&] { Op("SequenceAt")(floats({a}), scalar(1)); }));
  EXPECT_TRUE(fails_with("position -2", [&] { Op("SequenceInsert")(floats({a}), b, scalar(-2)); }));
  EXPECT_TRUE(fails_with("sequence of 0", [&] { Op("SequenceErase")(floats({})); }));
  EXPECT_TRUE(fails_with("int64", [&] { Op("SequenceInsert")(floats({a}), scalar(1)); }));
  EXPECT_TRUE(fails_with("int64", [&] { Op("SequenceConstruct")(a, scalar(1)); }));
}

TEST(SequenceOperators, Split) {
  const Op split("SplitToSequence", {{"axis", -1}, {"keepdims", 0}});
  const Tensor x = ramp({2, 3});
  EXPECT_TRUE(close(split(x), floats({f32({2}, {1, 4}), f32({2}, {2, 5}), f32({2}, {3, 6})})));
  EXPECT_TRUE(close(split(x, scalar(2)), floats({f32({2, 2}, {1, 2, 4, 5}), f32({2, 1}, {3, 6})})));
  EXPECT_TRUE(close(split(x, ints({0, 3})), floats({ramp({2, 0}), x})));
  EXPECT_TRUE(close(split(ramp({2, 0})), floats({})));
  EXPECT_TRUE(fails_with("positive", [&] { split(x, scalar(0)); }));
  EXPECT_TRUE(fails_with("negative", [&] { split(x, ints({4, -1})); }));
  EXPECT_TRUE(fails_with("adds up", [&] { split(x, ints({1, 1})); }));
  EXPECT_THROW(split(ramp({0, int64_t{1} << 50})), Error);
}

TEST(SequenceOperators, Concat) {
  const Value words =
      Sequence{ElementType::String, {strings({2, 1}, {"a", "c"}), strings({2, 1}, {"b", "d"})}};
  EXPECT_TRUE(close(Op("ConcatFromSequence", {{"axis", -1}})(words), strings({2, 2}, {"a", "b", "c", "d"})));
  const Op stack("ConcatFromSequence", {{"axis", 0}, {"new_axis", 1}});
  EXPECT_TRUE(fails_with("cannot join", [&] { stack(floats({ramp({1}), ramp({2})})); }));
  EXPECT_TRUE(fails_with("empty", [&] { stack(floats({})); }));
}

TEST(SequenceOperators, InferWhatItemsShare) {
  constexpr std::string_view kText = R"(g (float[n, 3] a, float[n, 4] b) => (item) <int64 zero = {0}> {
    mixed = SequenceConstruct(a, b)  item = SequenceAt(mixed, zero)
    rows = SplitToSequence<keepdims = 0>(a)  stacked = ConcatFromSequence<axis = 1, new_axis = 1>(rows)
    row = SequenceAt(rows, zero)  more = SequenceInsert(rows, row)  joined = ConcatFromSequence<axis = 0>(more) })";
  EXPECT_EQ(inferred_in_text(kText, "item"), "[n, ?]");
  EXPECT_EQ(inferred_in_text(kText, "stacked"), "[3, n]");
  EXPECT_EQ(inferred_in_text(kText, "joined"), "[3*n+3]");
}

TEST(OptionalOperators, PassEmptinessThroughABranch) {
  const auto text = [](std::string_view reader) {
    return fmt::format(R"(g (bool c, float[2] x) => (y) {{
      maybe = If(c) <then_branch = t () => (r) {{ r = Optional(x) }},
                     else_branch = e () => (r) {{ r = Optional<type: type_proto = float[2]>() }}>
      y = {}(maybe) }})",
                       reader);
  };
  for (const bool present : {true, false}) {
    EXPECT_TRUE(close(run_text(text("OptionalHasElement"), {Tensor({}, std::vector{present}), ramp({2})})[0],
                      Tensor({}, std::vector{present})));
  }
  EXPECT_TRUE(close(run_text(text("OptionalGetElement"), {tensor(ElementType::Bool, {}, {1}), ramp({2})})[0],
                    ramp({2})));
  EXPECT_TRUE(fails_with("is empty", [&] {
    run_text(text("OptionalGetElement"), {tensor(ElementType::Bool, {}, {0}), ramp({2})});
  }));
}

}  // namespace
}  // namespace sardonyx::test
