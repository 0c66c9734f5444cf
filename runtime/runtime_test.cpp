#include <algorithm>
#include <random>

#include "conformance/test_support.h"
#include "loader/test_support.h"
#include "ops/registry.h"
#include "runtime/model_access.h"
#include "runtime/passes/fold.h"
#include "runtime/plan/arena_layout.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

// Notes the operators of each step.
struct Recorder {
  Strings operators;

  SessionOptions options() {
    return {.observer = [this](const Step& step, double /*milliseconds*/) {
      operators.insert(operators.end(), step.operators.begin(), step.operators.end());
    }};
  }
};

GraphBuilder doubling() {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"n", 2});
  builder.output(builder.node("Add", {x, x}), "y");
  return builder;
}

TEST(ArenaLayout, LiveBlocksNeverOverlapAndFreedOnesAreReused) {
  std::mt19937 engine(1);
  ArenaLayout arena;
  std::vector<std::pair<std::size_t, std::size_t>> live;
  for (int round = 0; round < 5000; ++round) {
    if (live.size() == 8) {
      const auto victim = live.begin() + static_cast<int>(engine() % 8);
      arena.release(victim->first, victim->second);
      live.erase(victim);
    }
    const std::size_t bytes = engine() % 1000;
    const std::size_t offset = arena.allocate(bytes);
    ASSERT_EQ(offset % 64, 0U);
    ASSERT_LE(offset + bytes, arena.size());
    for (const auto& [other, size] : live) ASSERT_TRUE(offset + bytes <= other || other + size <= offset);
    live.emplace_back(offset, bytes);
  }
  EXPECT_LT(arena.size(), 16000U);
}

TEST(Session, ConstantsAndShapeArithmeticLeaveNoSteps) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"n", 2, 3});
  const ValueId rows = builder.node("Gather", {builder.node("Shape", {x}), builder.constant(ints({0}))});
  const ValueId target = builder.node("Concat", {rows, builder.constant(ints({-1}))}, {{"axis", 0}});
  const ValueId bias = builder.node("Neg", {builder.constant(f32({}, {1}))});
  builder.node("Exp", {x});
  builder.output(builder.node("Add", {builder.node("Reshape", {x, target}), bias}), "y");

  Recorder recorder;
  Session session = model_of(builder).compile({.backend = Backend::Reference}).session(recorder.options());
  for (const int64_t n : {1, 4, 1}) {
    recorder.operators.clear();
    const Outputs outputs = session.run({{"x", ramp({n, 2, 3})}});
    EXPECT_EQ(outputs["y"].shape(), (Shape{n, 6}));
    EXPECT_EQ(outputs["y"].data<float>().back(), static_cast<float>(6 * n - 1));
    EXPECT_EQ(recorder.operators, (Strings{"Reshape", "Add"}));
  }
}

TEST(Session, PlanningResumesAfterASizeThatDependsOnData) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"n"});
  const ValueId size = builder.node("Cast", {builder.node("Size", {x})}, {{"to", 1}});
  const ValueId doubled = builder.node("Add", {x, x});
  const ValueId found = builder.node("Cast", {builder.node("NonZero", {x})}, {{"to", 1}});
  builder.output(
      builder.node("Mul", {builder.node("Add", {found, builder.node("ReduceSum", {doubled})}), size}), "y");

  Session session = model_of(builder).compile().session();
  EXPECT_TRUE(close(session.run({{"x", f32({3}, {0, 1, 2})}})["y"], f32({1, 2}, {21, 24})));
  EXPECT_TRUE(close(session.run({{"x", f32({3}, {1, 0, 0})}})["y"], f32({1, 1}, {6})));
  // The same shapes after NonZero, but another folded size.
  EXPECT_TRUE(close(session.run({{"x", f32({2}, {1, 0})}})["y"], f32({1, 1}, {4})));
  EXPECT_TRUE(close(session.run({{"x", f32({2}, {0, 0})}})["y"], f32({1, 0}, {})));
}

TEST(Session, AShapeThatIsAnInputIsReadOnEveryRun) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {6});
  builder.output(builder.node("Neg", {builder.node("Reshape", {x, builder.input("to", Int64, {2})})}), "y");
  Session session = model_of(builder).compile().session();
  for (const Shape& shape : {Shape{2, 3}, Shape{3, 2}}) {
    EXPECT_EQ(session.run({{"x", ramp({6})}, {"to", ints(shape)}})["y"].shape(), shape);
  }
}

TEST(Session, OutputsShareNoMemoryWithInputsWeightsOrLaterRuns) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {2});
  const ValueId weight = builder.constant(f32({2}, {5, 6}));
  builder.output(builder.node("Identity", {x}), "same");
  builder.output(weight, "weight");
  builder.output(builder.node("Flatten", {builder.node("Add", {x, weight})}, {{"axis", 0}}), "sum");

  Session session = model_of(builder).compile().session();
  std::vector<float> elements{1, 2};
  const Outputs first = session.run({{"x", TensorView(std::span(elements), {2})}});
  elements = {0, 0};
  Tensor handle = first["weight"].tensor();
  handle.mutable_data<float>()[0] = 100;
  EXPECT_TRUE(close(session.run({{"x", f32({2}, {0, 0})}})["sum"], f32({1, 2}, {5, 6})));
  EXPECT_TRUE(close(first["same"], f32({2}, {1, 2})));
  EXPECT_TRUE(close(first["sum"], f32({1, 2}, {6, 8})));
}

TEST(Session, AnInitializerThatIsAnInputCountsUntilItIsFed) {
  GraphBuilder builder;
  const ValueId gain = builder.input("gain", Float32, {1, 1});
  builder.output(builder.node("MatMul", {builder.input("x", Float32, {1, 1}), builder.node("Neg", {gain})}),
                 "y");
  LoadedModel loaded{.graph = builder.build()};
  loaded.graph.values[gain].constant = make_constant(f32({1, 1}, {2}));
  ops::parse_operations(loaded.graph);

  Session session = ModelAccess::wrap(std::move(loaded)).compile().session();
  const NamedValue x{"x", f32({1, 1}, {3})};
  EXPECT_TRUE(close(session.run({x})["y"], f32({1, 1}, {-6})));
  EXPECT_TRUE(close(session.run({x, {"gain", f32({1, 1}, {5})}})["y"], f32({1, 1}, {-15})));
  EXPECT_TRUE(close(session.run({x})["y"], f32({1, 1}, {-6})));
}

TEST(Folding, DropsIntermediatesAndKeepsToItsBudget) {
  GraphBuilder builder;
  const ValueId zeros = builder.node("ConstantOfShape", {builder.constant(ints({100}))});
  ValueId chain = zeros;
  for (int i = 0; i < 10; ++i) chain = builder.node("Neg", {chain});
  for (int i = 0; i < 5; ++i) builder.output(builder.node("Exp", {chain}));
  Graph graph = ModelAccess::unwrap(model_of(builder)).graph;
  ConstantFolder(graph, {.node_growth = 400, .total_growth = 1200}).fold();
  EXPECT_EQ(graph.values[zeros].constant, nullptr);
  EXPECT_EQ(graph.nodes.size(), 3U);
}

TEST(Session, RandomOperatorsAreNotFolded) {
  GraphBuilder builder;
  builder.output(builder.node("RandomUniform", {}, {{"shape", Ints{16}}}), "y");
  Session session = model_of(builder).compile().session();
  EXPECT_FALSE(close(session.run({})["y"], session.run({})["y"]));
}

TEST(Session, RefusesWrongInputsAndThenStillWorks) {
  Session session = model_of(doubling()).compile().session();
  const NamedValue good{"x", ramp({1, 2})};
  EXPECT_TRUE(fails_with(R"(input "x" is missing)", [&] { session.run({}); }));
  EXPECT_TRUE(fails_with(R"(input "x" is given twice)", [&] { session.run({good, good}); }));
  EXPECT_TRUE(fails_with(R"(no input "z"; the inputs are ["x"])", [&] { session.run({{"z", good.value}}); }));
  EXPECT_TRUE(
      fails_with("must be float32, but is int64", [&] { session.run({{"x", i64({1, 2}, {1, 2})}}); }));
  EXPECT_TRUE(
      fails_with("must have shape [n, 2], but has [2, 3]", [&] { session.run({{"x", ramp({2, 3})}}); }));
  EXPECT_TRUE(close(session.run({good})["y"], f32({1, 2}, {2, 4})));
  EXPECT_TRUE(fails_with(R"(no output "z")", [&] { session.run({good})["z"]; }));
}

TEST(Session, ListsAllUnsupportedOperatorsAtOnce) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {1});
  builder.output(
      builder.node("Frobnicate", {builder.node("com.acme.Glow", {builder.node("Frobnicate", {x})})}));
  for (const char* text :
       {"2 unsupported operators", "com.acme.Glow (opset 29)", R"("Frobnicate_0" and 1 more)"}) {
    EXPECT_TRUE(fails_with(text, [&] { model_of(builder).compile(); }));
  }
}

TEST(Session, KeepsToItsMemoryLimit) {
  GraphBuilder builder = doubling();
  builder.output(builder.node("ReduceSum", {builder.node("Softmax", {0})}));
  Session session =
      model_of(builder).compile({.backend = Backend::Reference}).session({.max_memory = 10'000});
  EXPECT_TRUE(fails_with("memory limit is 10000 bytes", [&] { session.run({{"x", ramp({2000, 2})}}); }));
  EXPECT_TRUE(fails_with("memory limit is 10000 bytes", [&] { session.run({{"x", ramp({700, 2})}}); }));
  // Outputs that the caller keeps do not count against later runs.
  std::vector<Outputs> kept;
  kept.reserve(10);
  for (int i = 0; i < 10; ++i) kept.push_back(session.run({{"x", ramp({400, 2})}}));
  EXPECT_EQ(kept.back()["y"].shape(), (Shape{400, 2}));
}

TEST(Session, CanBeCancelledBetweenSteps) {
  GraphBuilder builder = doubling();
  builder.output(builder.node("Softmax", {0}));
  std::stop_source source;
  int steps = 0;
  Session session = model_of(builder).compile().session({.observer = [&](const Step&, double) {
    ++steps;
    source.request_stop();
  }});
  const auto run_with_token = [&] { session.run({{"x", ramp({1, 2})}}, {.stop = source.get_token()}); };
  EXPECT_TRUE(fails_with("cancelled", run_with_token));
  EXPECT_EQ(steps, 1);
  EXPECT_TRUE(fails_with("cancelled", run_with_token)) << "a request made before the run counts too";
  EXPECT_EQ(steps, 1);
  EXPECT_TRUE(close(session.run({{"x", ramp({1, 2})}})["y"], f32({1, 2}, {2, 4})));
}

template <class Result>
concept GivesASpan =
    requires(Result&& outputs) { std::forward<Result>(outputs)["y"].template data<float>(); };
static_assert(GivesASpan<const Outputs&> && !GivesASpan<Outputs>, "a span into a temporary would dangle");

TEST(Folding, AnIfIsNotAnsweredFromTheBranchThatItDoesNotTake) {
  constexpr std::string_view kModel = R"(g (bool c, float[n] x) => (y) <float[3] three = {1, 2, 3}> {
    y = If(c) <then_branch = t () => (a) { sum = Add(x, three)  a = Shape(sum) },
               else_branch = e () => (b) { b = Shape(x) }> })";
  const auto flag = [](double is_set) { return tensor(ElementType::Bool, {}, {is_set}); };
  EXPECT_TRUE(close(run_text(kModel, {flag(0), ramp({2})})[0], ints({2})));
  EXPECT_TRUE(fails_with("cannot broadcast", [&] { run_text(kModel, {flag(1), ramp({2})}); }));
}

}  // namespace
}  // namespace sardonyx::test
