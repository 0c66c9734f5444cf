// Strings and sequences meet the memory limit, although their tensors are small.
#include <fmt/format.h>

#include "conformance/test_support.h"
#include "loader/test_support.h"

namespace sardonyx::test {
namespace {

/// `nodes` compute y from a string s and a vector x of 100 kB each, and from the list n = [size].
testing::AssertionResult meets_the_limit(std::string_view nodes, int64_t size = 100) {
  const Model model =
      load_text(fmt::format("g (string[1] s, float[k] x, int64[1] n) => (y) {{ {} }}", nodes));
  Session session = model.compile({.backend = Backend::Reference}).session({.max_memory = 1'000'000});
  const Tensor text = strings({1}, {std::string(100'000, 'a')});
  return fails_with("memory limit",
                    [&] { session.run({{"s", text}, {"x", ramp({25'000})}, {"n", ints({size})}}); });
}

std::string appending(std::string_view item, std::string_view position = "") {
  return fmt::format(R"(first = SequenceConstruct({0})
    y = Loop(n, "", first) <body = b (i, c, p) => (c, q) {{ q = SequenceInsert(p, {0}{1}) }}>)",
                     item, position);
}

TEST(MemoryBudget, IsNeededForRepeatedStrings) {
  EXPECT_TRUE(meets_the_limit("y = Expand(s, n)"));
  EXPECT_TRUE(meets_the_limit("y = Tile(s, n)"));
  EXPECT_TRUE(meets_the_limit(R"(p = Concat<axis = 0>(n, n)  y = Pad<mode = "edge">(s, p))"));
  EXPECT_TRUE(meets_the_limit("zero = Sub(n, n)  i = Expand(zero, n)  y = Gather(s, i)"));
}

TEST(MemoryBudget, IsNeededForStringsThatGrowInALoop) {
  for (const std::string_view step : {"StringConcat", "Concat<axis = 0>"}) {
    EXPECT_TRUE(meets_the_limit(
        fmt::format(R"(y = Loop(n, "", s) <body = b (i, c, p) => (c, q) {{ q = {}(p, p) }}>)", step), 8));
  }
  EXPECT_TRUE(meets_the_limit(R"(y = Loop(n, "") <body = b (i, c) => (c, e) { e = Identity(s) }>)"));
}

TEST(MemoryBudget, IsNeededForSequencesThatGrowInALoop) {
  EXPECT_TRUE(meets_the_limit(appending("n"), 10'000));
  EXPECT_TRUE(meets_the_limit(appending("s")));
  EXPECT_TRUE(meets_the_limit(appending("s", ", i")));
  EXPECT_TRUE(meets_the_limit(R"(first = SequenceEmpty()
    y = Loop(n, "", first) <body = b (i, c, p) => (c, q) { e = Neg(x)  q = SequenceInsert(p, e) }>)"));
}

TEST(MemoryBudget, IsNeededForEachPartOfAnEmptyTensor) {
  EXPECT_TRUE(
      meets_the_limit("zero = Sub(n, n)  shape = Concat<axis = 0>(n, zero)  e = ConstantOfShape(shape)  y = "
                      "SplitToSequence(e)",
                      5000));
}

TEST(MemoryBudget, IsNotNeededForMoreThanTheResult) {
  for (const std::string_view nodes : {
           R"(first = SequenceEmpty()  y = Loop(n, "", first) <body = b (i, c, p) => (c, q) {
              f = Cast<to = 1>(i)  w = Add(x, f)  parts = SplitToSequence(w)  one = SequenceAt(parts, i)
              q = SequenceInsert(p, one) }>)",
           "y = SoftmaxCrossEntropyLoss(scores, targets)",
           R"(box = Constant<value = float[1, 4] {0, 0, 1, 1}>()  image = Constant<value = int32[1] {0}>()
              size = Constant<value = int32[2] {2, 2}>()  y = com.microsoft.CropAndResize(images, box, image, size))"}) {
    const Model model =
        load_text(fmt::format("g (int64 n, float[250, 100] x, float[200, 1000] scores, int64[200] targets, "
                              "float[8, 3, 99, 99] images) => (y) {{ {} }}",
                              nodes));
    Session session = model.compile({.backend = Backend::Reference}).session({.max_memory = 1'000'000});
    EXPECT_NO_THROW(session.run({{"n", i64({}, {50})},
                                 {"x", ramp({250, 100})},
                                 {"scores", ramp({200, 1000})},
                                 {"targets", ints(Ints(200))},
                                 {"images", ramp({8, 3, 99, 99})}}))
        << nodes;
  }
}

TEST(MemoryBudget, IsNotNeededToFindThatEmptySlicesAreEqual) {
  constexpr int64_t kMany = int64_t{1} << 50;
  EXPECT_TRUE(close(Op("Unique", {{"axis", 0}})(ramp({kMany, 0})), ramp({1, 0})));
  const std::vector<Value> y = Op("Unique", {{"axis", 0}}).run({ramp({3, 0})}, 4);
  EXPECT_TRUE(close(y[1], ints({0})));
  EXPECT_TRUE(close(y[2], ints({0, 0, 0})));
  EXPECT_TRUE(close(y[3], ints({3})));
}

}  // namespace
}  // namespace sardonyx::test
