#include <fmt/format.h>

#include <thread>

#include "conformance/test_support.h"
#include "loader/test_support.h"

namespace sardonyx::test {
namespace {

Tensor flag(bool value) { return {{}, std::vector{value}}; }
Tensor count(int64_t value) { return i64({}, {value}); }

testing::AssertionResult run_fails(std::string_view message, std::string_view text,
                                   const std::vector<Value>& inputs) {
  return fails_with(message, [&] { run_text(text, inputs); });
}

std::string choice(std::string_view condition) {
  return fmt::format(R"(g (bool c, float[n, 3] x) => (y) <bool yes = {{1}}> {{
    y = If({}) <then_branch = t () => (x) {{}}, else_branch = e () => (r) {{ r = Concat<axis = 1>(x, x) }}> }})",
                     condition);
}

TEST(If, RunsOneBranch) {
  EXPECT_TRUE(close(run_text(choice("c"), {flag(true), ramp({1, 3})})[0], ramp({1, 3})));
  EXPECT_TRUE(close(run_text(choice("c"), {flag(false), ramp({1, 3})})[0], f32({1, 6}, {1, 2, 3, 1, 2, 3})));
}

TEST(If, InfersWhatTheBranchesShareOrTheBranchThatIsTaken) {
  EXPECT_EQ(inferred_in_text(choice("c"), "y"), "[n, ?]");
  EXPECT_EQ(inferred_in_text(choice("yes"), "y"), "[n, 3]");
}

TEST(If, ToleratesABadBranchUntilItRuns) {
  constexpr std::string_view kText = R"(g (bool c, float[n] x, float[3] w) => (y) {
    y = If(c) <then_branch = t () => (r) { r = MatMul(x, w) }, else_branch = e () => (r) { r = Neg(x) }> })";
  EXPECT_EQ(inferred_in_text(kText, "x"), "[n]");
  EXPECT_TRUE(close(run_text(kText, {flag(false), ramp({2}), ramp({3})})[0], f32({2}, {-1, -2})));
  EXPECT_TRUE(run_fails("MatMul", kText, {flag(true), ramp({2}), ramp({3})}));
}

TEST(If, RefusesMalformedNodes) {
  EXPECT_TRUE(run_fails(
      "else_branch has 2 outputs",
      "g (bool c) => (y) { y = If(c) <then_branch = t () => (c) {}, else_branch = e () => (c, c) {}> }", {}));
  EXPECT_TRUE(run_fails(
      "single element",
      "g (bool[n] c) => (y) { y = If(c) <then_branch = t () => (c) {}, else_branch = e () => (c) {}> }",
      {Tensor(ElementType::Bool, {0})}));
}

/// Doubles x and records each value. The body asks to stop after the step numbered 1.
std::string doubling(std::string_view controls) {
  return fmt::format(
      R"(g (int64 m, bool go, float[n] x) => (last, each) <int64 one = {{1}}, int64 five = {{5}}> {{
    last, each = Loop({}, x) <body = b (i, c, v) => (more, next, next) {{ more = Less(i, one)  next = Add(v, v) }}> }})",
      controls);
}

TEST(Loop, StopsAsItsInputsSay) {
  const auto steps = [](std::string_view controls, int64_t trips, bool go) {
    return run_text(doubling(controls), {count(trips), flag(go), ramp({2})})[1].shape();
  };
  EXPECT_EQ(steps("m, go", 1, true), (Shape{1, 2}));
  EXPECT_EQ(steps("m, go", 9, true), (Shape{2, 2}));
  EXPECT_EQ(steps("five, go", 0, true), (Shape{2, 2}));
  EXPECT_EQ(steps(R"("", go)", 0, true), (Shape{2, 2}));
  EXPECT_EQ(steps(R"(m, "")", 9, true), (Shape{9, 2}));
  EXPECT_EQ(steps("m, go", 9, false), (Shape{0, 2}));
  EXPECT_EQ(steps("m, go", -3, true), (Shape{0, 2}));
}

TEST(Loop, CarriesAndStacks) {
  const auto outputs = run_text(doubling(R"(m, "")"), {count(4), flag(true), ramp({2})});
  EXPECT_TRUE(close(outputs[0], f32({2}, {16, 32})));
  EXPECT_TRUE(close(outputs[1], f32({4, 2}, {2, 4, 4, 8, 8, 16, 16, 32})));
}

TEST(Loop, OfNoStepsTypesOutputsWhoseSizeDependsOnData) {
  const auto outputs = run_text(R"(g (int64 m, float[2] x) => (last, found) {
    last, found = Loop(m, "", x) <body = b (i, c, v) => (c, v, at) { n = Neg(v)  at = NonZero(n) }> })",
                                {count(0), ramp({2})});
  EXPECT_TRUE(close(outputs[0], ramp({2})));
  EXPECT_TRUE(close(outputs[1], i64({0, 1, 0}, {})));
}

TEST(Loop, InfersTheStepCountOnlyIfNothingBreaks) {
  EXPECT_EQ(inferred_in_text(doubling(R"(five, "")"), "each"), "[5, n]");
  EXPECT_EQ(inferred_in_text(doubling("five, go"), "each"), "[?, n]");
  EXPECT_EQ(inferred_in_text(doubling("five, go"), "last"), "[n]");
  EXPECT_EQ(inferred_in_text(R"(g (float[n] x) => (y) <bool go = {1}> { m = Size(x)
    y = Loop(m, go) <body = b (i, c) => (more, i) { more = Identity(c) }> })",
                             "y"),
            "[n]");
}

TEST(Loop, InfersOnlySizesThatNeverChange) {
  constexpr std::string_view kText =
      R"(g (int64 m, float[1, n] x) => (grown, late, lifted) <int64[1] zero = {0}> {
    grown, late, lifted = Loop(m, "", x, x, x) <body = b (i, c, u, v, w) => (c, longer, u, higher) {
      longer = Concat<axis = 0>(u, x)  higher = Unsqueeze(w, zero) }> })";
  EXPECT_EQ(inferred_in_text(kText, "grown"), "[?, n]");
  EXPECT_EQ(inferred_in_text(kText, "late"), "[?, n]");
  EXPECT_EQ(inferred_in_text(kText, "lifted"), "unknown rank");
  const auto outputs = run_text(kText, {count(3), ramp({1, 2})});
  EXPECT_EQ(outputs[0].shape(), (Shape{4, 2}));
  EXPECT_EQ(outputs[1].shape(), (Shape{3, 2}));
  EXPECT_EQ(outputs[2].shape(), (Shape{1, 1, 1, 1, 2}));
}

TEST(Loop, RefusesAScanOutputThatChangesShape) {
  EXPECT_TRUE(run_fails("must keep its type and shape", R"(g (int64 m, float[1] x) => (each) {
    last, each = Loop(m, "", x) <body = b (i, c, v) => (c, w, w) { w = Concat<axis = 0>(v, v) }> })",
                        {count(2), ramp({1})}));
}

TEST(Loop, WithoutATripSizesItsScanOutputsByWhatItCaptures) {
  constexpr std::string_view kLoop = R"(g (int64 m, bool go, float[a, b] x, int64[2] s) => (y, z) {
    y, z = Loop(m, go) <body = f (i, c) => (c, float[p, q] o, filled) { o = Relu(x)  filled = ConstantOfShape(s) }> })";
  for (const bool is_stopped : {false, true}) {
    const auto outputs = run_text(
        kLoop, {count(is_stopped ? 3 : 0), Tensor({}, std::vector{!is_stopped}), ramp({1, 2}), ints({2, 3})});
    EXPECT_EQ(outputs[0].shape(), (Shape{0, 1, 2}));
    EXPECT_EQ(outputs[1].shape(), (Shape{0, 2, 3}));
  }
  constexpr std::string_view kScan = R"(g (float[n, 4] x, int64[2] s) => (y) {
    y = Scan(x) <num_scan_inputs = 1, body = f (r) => (o) { o = Reshape(r, s) }> })";
  EXPECT_EQ(run_text(kScan, {ramp({0, 4}), ints({2, 2})})[0].shape(), (Shape{0, 2, 2}));
}

TEST(Loop, CollectsASequence) {
  constexpr std::string_view kText = R"(g (int64 m, float[n] x) => (y) { none = SequenceEmpty()
    all = Loop(m, "", none) <body = b (i, c, s) => (c, t) { t = SequenceInsert(s, x) }>
    y = ConcatFromSequence<axis = 1, new_axis = 1>(all) })";
  EXPECT_EQ(inferred_in_text(kText, "y"), "[n, ?]");
  EXPECT_TRUE(close(run_text(kText, {count(3), ramp({2})})[0], f32({2, 3}, {1, 1, 1, 2, 2, 2})));
}

TEST(Loop, AppendsToASequenceWhetherOrNotTheBodyReadsIt) {
  const auto outputs = run_text(R"(g (int64 m) => (a, b) { first = SequenceConstruct(m)
    blind, read = Loop(m, "", first, first) <body = f (i, c, p, q) => (c, p2, q1) {
      p1 = SequenceInsert(p, i)  p2 = SequenceInsert(p1, m)  n = SequenceLength(q)  q1 = SequenceInsert(q, n) }>
    a = ConcatFromSequence<axis = 0, new_axis = 1>(blind)
    b = ConcatFromSequence<axis = 0, new_axis = 1>(read) })",
                                {count(3)});
  EXPECT_TRUE(close(outputs[0], ints({3, 0, 3, 1, 3, 2, 3})));
  EXPECT_TRUE(close(outputs[1], ints({3, 1, 2, 3})));
}

TEST(Loop, ASequenceThatGrowsInPlaceLeavesItsOtherReadersAlone) {
  const auto outputs = run_text(R"(g (int64 m) => (a, b, lengths) { first = SequenceConstruct(m)
    grown, before, lengths = Loop(m, "", first, first) <body = f (i, c, p, q) => (c, p1, p, n) {
      p1 = SequenceInsert(p, i)  n = SequenceLength(first) }>
    a = ConcatFromSequence<axis = 0, new_axis = 1>(grown)
    b = ConcatFromSequence<axis = 0, new_axis = 1>(before) })",
                                {count(3)});
  EXPECT_TRUE(close(outputs[0], ints({3, 0, 1, 2})));
  EXPECT_TRUE(close(outputs[1], ints({3, 0, 1})));
  EXPECT_TRUE(close(outputs[2], ints({1, 1, 1})));
}

TEST(Loop, ASequenceThatGrowsInABranchOrAnInnerLoopLeavesItsOtherReadersAlone) {
  const auto outputs = run_text(R"(g (int64 m) => (a, b) <int64 two = {2}> { first = SequenceConstruct(m)
    grown, before = Loop(m, "", first, first) <body = f (i, c, p, q) => (c, p2, p1) {
      is_early = Less(i, two)
      p1 = If(is_early) <then_branch = t () => (more) { more = SequenceInsert(p, i) },
                         else_branch = e () => (same) { same = Identity(p) }>
      p2 = Loop(i, "", p1) <body = h (j, d, r) => (d, r1) { n = SequenceLength(p1)  r1 = SequenceInsert(r, n) }> }>
    a = ConcatFromSequence<axis = 0, new_axis = 1>(grown)
    b = ConcatFromSequence<axis = 0, new_axis = 1>(before) })",
                                {count(3)});
  EXPECT_TRUE(close(outputs[0], ints({3, 0, 1, 3, 4, 4})));
  EXPECT_TRUE(close(outputs[1], ints({3, 0, 1, 3})));
}

TEST(Loop, NestsDeeplyWithoutExponentialCost) {
  std::string body = "w = Concat<axis = 0>(v, x)";
  for (int level = 0; level < 28; ++level) {
    body = fmt::format(R"(w = Loop(m, "", v) <body = b (i, c, v) => (c, w) {{ {} }}>)", body);
  }
  const std::string text = "g (int64 m, float[1] x) => (w) { v = Neg(x) " + body + " }";
  EXPECT_NE(inferred_in_text(text, "w"), "[1]");
  EXPECT_TRUE(close(run_text(text, {count(1), ramp({1})})[0], f32({2}, {-1, 1})));
}

TEST(Loop, CanBeCancelled) {
  Session session =
      load_text(R"(g (bool go) => (y) { y = Loop("", go, go) <body = b (i, c, v) => (c, v) {}> })")
          .compile()
          .session();
  std::stop_source source;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    source.request_stop();
  });
  EXPECT_TRUE(fails_with("cancel", [&] { session.run({{"go", flag(true)}}, {.stop = source.get_token()}); }));
}

std::string running_sum(std::string_view attributes) {
  return fmt::format(R"(g (float[2] start, float[2, t] x) => (sum, sums) {{
    sum, sums = Scan(start, x) <num_scan_inputs = 1, {},
                                body = b (s, e) => (next, next) {{ next = Add(s, e) }}> }})",
                     attributes);
}

TEST(Scan, FollowsAxesAndDirections) {
  const std::string text = running_sum(
      "scan_input_axes = [-1], scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions "
      "= [1]");
  const auto outputs = run_text(text, {f32({2}, {0, 0}), ramp({2, 3})});
  EXPECT_TRUE(close(outputs[0], f32({2}, {6, 15})));
  EXPECT_TRUE(close(outputs[1], f32({2, 3}, {6, 5, 3, 15, 11, 6})));
  EXPECT_EQ(inferred_in_text(text, "sums"), "[2, t]");
  const auto idle = run_text(text, {ramp({2}), ramp({2, 0})});
  EXPECT_TRUE(close(idle[0], ramp({2})));
  EXPECT_TRUE(close(idle[1], ramp({2, 0})));
}

// Shape inference relies on it.
TEST(Scan, RefusesAStateThatChangesShape) {
  EXPECT_TRUE(run_fails("state 0 must keep its shape [1], but becomes [3]",
                        R"(g (float[n] s, float[2, 3] x) => (y) {
    y = Scan(s, x) <num_scan_inputs = 1, body = b (v, row) => (w) { w = Add(v, row) }> })",
                        {ramp({1}), ramp({2, 3})}));
}

TEST(Scan, RefusesBadAttributesAndLengths) {
  const std::vector<Value> inputs{ramp({2}), ramp({2, 2})};
  EXPECT_TRUE(run_fails("axis 2", running_sum("scan_input_axes = [2]"), inputs));
  EXPECT_TRUE(run_fails("axis -3", running_sum("scan_output_axes = [-3]"), inputs));
  EXPECT_TRUE(run_fails("has 2 entries", running_sum("scan_input_axes = [0, 0]"), inputs));
  EXPECT_TRUE(run_fails("0 or 1", running_sum("scan_input_directions = [2]"), inputs));
  EXPECT_TRUE(run_fails("same length", R"(g (float[n] a, float[m] b) => (y) {
    y = Scan(a, b) <num_scan_inputs = 2, body = f (p, q) => (r) { r = Add(p, q) }> })",
                        {ramp({2}), ramp({3})}));
}

TEST(Scan, OfOpset8RunsEachBatchToItsOwnLength) {
  constexpr std::string_view kText = R"(<ir_version: 3, opset_import: ["": 8]>
    g (int64[b] lengths, float[b] start, float[b, t] x) => (sum, sums) {
      sum, sums = Scan(lengths, start, x) <num_scan_inputs = 1, directions = [1],
                                           body = f (s, e) => (next, next) { next = Add(s, e) }> })";
  const auto outputs = run_text(kText, {ints({0, 2, 3}), f32({3}, {10, 20, 30}), ramp({3, 3})});
  EXPECT_TRUE(close(outputs[0], f32({3}, {10, 29, 54})));
  EXPECT_TRUE(close(outputs[1], f32({3, 3}, {0, 0, 0, 25, 29, 0, 39, 47, 54})));
  EXPECT_TRUE(close(run_text(kText, {ints({0}), ramp({1}), ramp({1, 2})})[1], f32({1, 2}, {0, 0})));
  EXPECT_EQ(inferred_in_text(kText, "sums"), "[b, t]");
  EXPECT_TRUE(run_fails("sequence length 3", kText, {ints({3}), ramp({1}), ramp({1, 2})}));
}

TEST(SequenceMap, PairsSequencesAndRepeatsTensors) {
  constexpr std::string_view kText = R"(g (seq(float[n]) a, seq(float[n]) b, float k) => (y) {
    y = SequenceMap(a, b, k) <body = f (p, q, r) => (s) { t = Mul(p, r)  s = Greater(t, q) }> })";
  const Value none = Sequence{ElementType::Float32};
  const Value one = Sequence{ElementType::Float32, {ramp({2})}};
  const Value threes = Sequence{ElementType::Float32, {f32({2}, {3, 3})}};
  EXPECT_TRUE(close(run_text(kText, {one, threes, f32({}, {2})})[0],
                    Sequence{ElementType::Bool, {tensor(ElementType::Bool, {2}, {0, 1})}}));
  EXPECT_EQ(run_text(kText, {none, none, f32({}, {2})})[0].sequence().element, ElementType::Bool);
  EXPECT_TRUE(run_fails("has 0 items", kText, {one, none, f32({}, {2})}));
}

}  // namespace
}  // namespace sardonyx::test
