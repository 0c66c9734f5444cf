// What a host program relies on: its buffers, its memory, its settings, and a session that survives failure.

#include <unistd.h>

#include <cfenv>
#include <fstream>

#include "conformance/test_support.h"
#include "core/memory.h"
#include "loader/test_support.h"

namespace sardonyx::test {
namespace {

constexpr std::string_view kChain =
    "g (float[n, 2] x) => (y) { a = Neg(x) b = Softmax(a) c = Add(b, x) y = Flatten<axis = 0>(c) }";

TEST(OutputBuffers, TakeResultsWithoutAnAllocation) {
  const Program program = load_text(kChain).compile();
  const std::vector<NamedValue> inputs{{"x", random({500, 2}, 1)}};
  Session unlimited = program.session();
  const Value expected = unlimited.run(inputs)["y"];

  // The limit counts every tensor that a run allocates, and here it leaves room for none.
  Session session = program.session({.max_memory = unlimited.held_bytes()});
  EXPECT_TRUE(fails_with("memory limit", [&] { session.run(inputs); }));
  std::vector<float> memory(1003, 7);
  for (int repeat = 0; repeat < 2; ++repeat) {
    const Outputs outputs = session.run(inputs, {.buffers = {{"y", std::span(memory).subspan(1)}}});
    EXPECT_EQ(outputs["y"].data<float>().data(), &memory[1]);
    EXPECT_TRUE(close(outputs["y"], expected, 0, 0));
  }
  EXPECT_EQ(memory[0] + memory[1001] + memory[1002], 21);
}

TEST(OutputBuffers, ServeOutputsOfEveryOrigin) {
  Session session = load_text(R"(g (float[2] x) => (x, c, a, view, found, text) <float[1] c = {5}> {
    a = Neg(x) view = Identity(a) found = NonZero(x) text = Cast<to = 8>(found) })")
                        .compile()
                        .session();
  std::vector<float> x(2), c(1), a(2), view(2);
  Ints found(2, -1);
  Strings text(2);
  const std::vector<NamedValue> inputs{{"x", f32({2}, {0, 3})}};
  const Outputs partly = session.run(inputs, {.buffers = {{"view", std::span(view)}}});
  view = {9, 9};
  EXPECT_TRUE(close(partly["a"], f32({2}, {0, -3}))) << "an output without a buffer owns its memory";

  const Outputs all = session.run(inputs, {.buffers = {{"x", std::span(x)},
                                                       {"c", std::span(c)},
                                                       {"a", std::span(a)},
                                                       {"view", std::span(view)},
                                                       {"found", std::span(found)},
                                                       {"text", std::span(text)}}});
  EXPECT_EQ((std::vector{x, c, a, view}), (std::vector<Floats>{{0, 3}, {5}, {0, -3}, {0, -3}}));
  EXPECT_EQ(found, (Ints{1, -1}));
  EXPECT_EQ(text, (Strings{"1", ""}));
  EXPECT_EQ(all["found"].shape(), (Shape{1, 1}));
}

TEST(OutputBuffers, AreRefusedWhenTheyCannotServe) {
  Session session =
      load_text("g (float[n] x) => (y, z, s) { y = Neg(x) z = Abs(x) s = SequenceConstruct(x) }")
          .compile()
          .session();
  std::vector<float> memory(12, 1);
  Ints integers(4);
  const std::span all(memory);
  const auto is_refused = [&](std::string_view why, const std::vector<OutputBuffer>& buffers) {
    return fails_with(why,
                      [&] { session.run({{"x", TensorView(all.first(4), {4})}}, {.buffers = buffers}); });
  };
  EXPECT_TRUE(is_refused("no output \"w\"", {{"w", all.last(4)}}));
  EXPECT_TRUE(is_refused("has 4 elements, but its buffer holds 3", {{"y", all.last(3)}}));
  EXPECT_TRUE(is_refused("its buffer is for int64", {{"y", std::span(integers)}}));
  EXPECT_TRUE(is_refused("overlaps input \"x\"", {{"y", all.subspan(3)}}));
  EXPECT_TRUE(is_refused("\"y\" and \"z\" overlap", {{"y", all.last(4)}, {"z", all.subspan(5, 4)}}));
  EXPECT_TRUE(is_refused("two buffers", {{"y", all.last(4)}, {"y", all.subspan(4, 4)}}));
  EXPECT_TRUE(is_refused("not a tensor", {{"s", all.last(4)}}));
  EXPECT_TRUE(is_refused("not aligned", {{"y", ElementType::Float32, std::as_writable_bytes(all).last(17)}}));
}

TEST(Session, RunsTheNextInputAfterAFailureAtAnyStep) {
  const Model model = load_text(R"(g (float[n, 2] x, int64[1] i, int64 trips) => (y) {
    a = Softmax(x)
    y = Loop(trips, "", a) <body = b (t, c, v) => (c, w) { row = Gather(v, i) w = Add(v, row) }> })");
  const auto inputs = [](std::int64_t row) -> std::vector<NamedValue> {
    return {{"x", random({3, 2}, 1)}, {"i", ints({row})}, {"trips", i64({}, {2})}};
  };
  for (const Backend backend : {Backend::Reference, Backend::Auto}) {
    const Program program = model.compile({.backend = backend});
    const Value expected = program.session().run(inputs(1))["y"];
    std::function<void()> fault;
    int countdown = -1;
    Session session = program.session({.observer = [&](const Step&, double) {
      if (countdown-- == 0) fault();
    }});
    for (int step = 0; step < 4; ++step) {
      std::stop_source source;
      fault = [&] { source.request_stop(); };
      countdown = step;
      EXPECT_TRUE(fails_with("cancelled", [&] { session.run(inputs(2), {.stop = source.get_token()}); }));
      EXPECT_TRUE(close(session.run(inputs(1))["y"], expected, 0, 0));

      fault = [] { throw std::logic_error("the host's own"); };
      countdown = step;
      EXPECT_THROW(session.run(inputs(2)), std::logic_error);
      EXPECT_TRUE(close(session.run(inputs(1))["y"], expected, 0, 0));
    }
    EXPECT_TRUE(fails_with("Gather", [&] { session.run(inputs(3)); }));
    EXPECT_TRUE(fails_with("missing", [&] { session.run({}); }));
    EXPECT_TRUE(close(session.run(inputs(1))["y"], expected, 0, 0));
  }
}

TEST(Session, HandsMemoryBack) {
  Session session = load_text(kChain).compile().session();
  const Value small = session.run({{"x", ramp({2, 2})}})["y"];
  const std::size_t for_small = session.held_bytes();
  session.run({{"x", ramp({5000, 2})}});
  EXPECT_GE(session.held_bytes(), 40000U);
  session.release_memory();
  EXPECT_EQ(session.held_bytes(), 0U);
  EXPECT_TRUE(close(session.run({{"x", ramp({2, 2})}})["y"], small));
  EXPECT_EQ(session.held_bytes(), for_small);
}

TEST(Session, LeavesTheHostsSettingsAsItFoundThemAndCallsBackUnderThem) {
  std::fesetround(FE_UPWARD);
  std::vector<int> seen;
  const auto observer = [&](const Step&, double) { seen.push_back(std::fegetround()); };
  load_text(kChain).compile({.threads = 2}).session({.observer = observer}).run({{"x", ramp({3, 2})}});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  EXPECT_EQ(seen.at(0), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST(Model, GivesIntermediatesAndRunsOnlyWhatTheyNeed) {
  const Model model = load_text("g (float[2] x, float[2] z) => (y) { a = Neg(x) [last] y = Add(a, z) }");
  const Model cut = model.with_outputs({"a"});
  EXPECT_TRUE(close(cut.compile().session().run({{"x", ramp({2})}})["a"], f32({2}, {-1, -2})));
  EXPECT_EQ(model.outputs().at(0).name, "y");
  EXPECT_TRUE(fails_with("no value is named \"y\"", [&] { cut.with_outputs({"y"}); }));
  EXPECT_TRUE(fails_with("is a node, not a value", [&] { model.with_outputs({"last"}); }));
}

TEST(Session, UsesTheMemoryOfFreedOutputsAgain) {
  if (!kSharesBlocks) GTEST_SKIP() << "AddressSanitizer needs fresh blocks";
  Session session = load_text("g (float[n] x) => (y) { y = Neg(x) }").compile().session();
  const auto address_for = [&](int64_t size) {
    const Outputs outputs = session.run({{"x", ramp({size})}});
    return reinterpret_cast<std::uintptr_t>(outputs[0].data<float>().data());
  };
  const std::uintptr_t first = address_for(100'000);
  EXPECT_GE(session.held_bytes(), 400'000);
  EXPECT_EQ(address_for(100'100), first);
  const Outputs kept = session.run({{"x", ramp({100'000})}});
  EXPECT_NE(address_for(100'000), first);
  session.release_memory();
  EXPECT_EQ(session.held_bytes(), 0);
  EXPECT_EQ(kept[0].data<float>().back(), -100'000);
}

TEST(Session, RunsOnlyWhatTheWantedOutputsNeed) {
  Strings ran;
  Session session = load_text("g (float[2] x) => (a, b, c) { a = Neg(x) b = Abs(x) c = Softmax(a) }")
                        .compile({Backend::Reference})
                        .session({.observer = [&](const Step& step, double) { ran.push_back(step.kernel); }});
  const std::vector<NamedValue> inputs{{"x", ramp({2})}};
  for (int repeat = 0; repeat < 2; ++repeat) {
    ran.clear();
    const Outputs some = session.run(inputs, {.outputs = {"b", "a"}});
    EXPECT_EQ(ran, (Strings{"Neg", "Abs"}));
    EXPECT_TRUE(close(some[1], f32({2}, {-1, -2})));
    EXPECT_EQ(session.run(inputs).size(), 3);
  }
  EXPECT_TRUE(fails_with("no output \"d\"", [&] { session.run(inputs, {.outputs = {"d"}}); }));
  Floats memory(2);
  EXPECT_TRUE(fails_with("not among this run's outputs", [&] {
    session.run(inputs, {.buffers = {{"a", std::span(memory)}}, .outputs = {"b"}});
  }));
}

TEST(Model, LoadsFromMemoryWithExternalDataAndMetadata) {
  constexpr std::string_view kText = R"(
    <ir_version: 10, opset_import: ["" : 21], producer_name: "p", domain: "d", model_version: 3, metadata_props: ["k" : "v"]>
    g () => (y) <float[2] w = ["location" : "w.bin", "offset" : "4"]> { y = Neg(w) })";
  const auto bytes = std::as_bytes(std::span(kText));
  EXPECT_TRUE(fails_with("LoadOptions::external_data", [&] { Model::load(bytes); }));
  Floats weights{1, 2, 3};
  const auto data = std::as_bytes(std::span(weights));
  EXPECT_TRUE(
      fails_with("too few", [&] { Model::load(bytes, {.external_data = {{"w.bin", data.first(8)}}}); }));

  const Model model = Model::load(bytes, {.external_data = {{"w.bin", data}}});
  std::ranges::fill(weights, 0);
  EXPECT_TRUE(close(model.compile().session().run({})["y"], f32({2}, {-2, -3})));
  const Metadata metadata = model.metadata();
  EXPECT_EQ(metadata.producer + metadata.graph_name + metadata.properties.at("k"), "pgv");
  EXPECT_EQ(metadata.version, 3);
  EXPECT_EQ(metadata.domain, "d");

  const std::filesystem::path folder = testing::TempDir() + "sardonyx_weights_" + std::to_string(getpid());
  create_directories(folder);
  std::ofstream(folder / "w.bin").write(reinterpret_cast<const char*>(Floats{4, 5, 6}.data()), 12);
  const Model from_folder = Model::load(bytes, {.external_data_folder = folder});
  EXPECT_TRUE(close(from_folder.compile().session().run({})["y"], f32({2}, {-5, -6})));
  remove_all(folder);
}

TEST(LoadOptions, ReplaceAnInitializerByACopyOfItsTypeAndShape) {
  const std::string_view text =
      R"(<ir_version: 10, opset_import: ["": 21]> g () => (y) <float[2] w = {1, 2}> { y = Neg(w) })";
  const auto load_with = [&](const std::string& name, const Tensor& tensor) {
    return Model::load(std::as_bytes(std::span(text)), {.initializers = {{name, tensor}}});
  };
  Tensor given = f32({2}, {3, 4});
  const Model model = load_with("w", given);
  given.mutable_data<float>()[0] = 9;
  EXPECT_TRUE(close(model.compile().session().run({})["y"], f32({2}, {-3, -4})));
  EXPECT_EQ(load_with("v", given).warnings(), Strings{R"(there is no initializer "v" to replace)"});
  EXPECT_TRUE(fails_with("another type or shape", [&] { load_with("w", f32({1}, {3})); }));
  EXPECT_TRUE(fails_with("another type or shape", [&] { load_with("w", Tensor({2}, Ints{3, 4})); }));
}

TEST(Tensor, TakesEmptyBracesForAScalarAndIsEmptyOnceMoved) {
  std::vector<Tensor> tensors{Tensor({}, Ints{4})};
  const Tensor moved = std::move(tensors[0]);
  EXPECT_EQ(moved.data<std::int64_t>()[0], 4);
  EXPECT_TRUE(tensors[0].bytes().empty());
}

static_assert(!std::is_reference_v<decltype(std::declval<Outputs>()[0].shape())> &&
                  !std::is_reference_v<decltype(std::declval<Outputs>()[0].sequence())>,
              "a reference into a temporary would dangle");

}  // namespace
}  // namespace sardonyx::test
