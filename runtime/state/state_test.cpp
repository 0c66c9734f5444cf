// A session with state must give what one without gives when its caller feeds the outputs back.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/test_support.h"
#include "core/convert.h"
#include "loader/test_support.h"

namespace sardonyx::test {
namespace {

constexpr int64_t kWidth = 16;

// Each has two query heads of 8 numbers, and one head of keys.
constexpr std::string_view kInHeads = R"(
  s = Constant<value_ints = [0, 0, 2, 8]>() r = Reshape(x, s) q = Transpose<perm = [0, 2, 1, 3]>(r)
  k, v = Split<axis = 1, num_outputs = 2>(q))";
constexpr std::string_view kStandard = R"({0}
  y, present_k, present_v = Attention<is_causal = 1>(q, k, v, "", past_k, past_v))";
constexpr std::string_view kDecomposed = R"({0}
  present_k = Concat<axis = 2>(past_k, k) present_v = Concat<axis = 2>(past_v, v)
  t = Transpose<perm = [0, 1, 3, 2]>(present_k) scores = MatMul(k, t)
  sizes = Shape(present_k) length = Gather(sizes, two) flags = Cast<to = 9>(mask) wide = Unsqueeze(flags, one_two)
  cropped = Slice(wide, zero, length, three) hidden = Constant<value_float = -1e38>() seen = Constant<value_float = 0.0>()
  hidden_x = CastLike(hidden, past_k) seen_x = CastLike(seen, past_k) bias = Where(cropped, seen_x, hidden_x)
  masked = Add(scores, bias) weights = Softmax(masked) y = MatMul(weights, present_v))";
constexpr std::string_view kGrouped = R"(
  k, v = Split<axis = 2, num_outputs = 2>(x)
  counts = ReduceSum<keepdims = 0>(mask, one) lasts = Sub(counts, one) lasts32 = Cast<to = 6>(lasts)
  total = Shape<start = 1>(mask) total32 = Cast<to = 6>(total)
  y, present_k, present_v = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(x, k, v, past_k, past_v, lasts32, total32))";
constexpr std::string_view kMerged = R"(
  count = Size(past_k) has_past = Greater(count, zero)
  y, present_k, present_v = If(has_past) <
    then_branch = later () => (a, b, c) {{ {0} a, b, c = Attention<is_causal = 1>(q, k, v, "", past_k, past_v) }},
    else_branch = first () => (a, k, v) {{ {0} a = Attention<is_causal = 1>(q, k, v) }}>)";

Model decoder(std::string_view body, std::string_view type = "float", const LoadOptions& options = {}) {
  const std::string bytes = encode_text(fmt::format(
      R"(<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1, "local" : 1]>
      g ({0}[batch, n, 16] x, int64[batch, total] mask, {0}[batch, 1, past, 8] past_k, {0}[batch, 1, past, 8] past_v)
          => (y, {0}[batch, 1, total, 8] present_k, {0}[batch, 1, total, 8] present_v)
          <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] three = {{3}}, int64[2] one_two = {{1, 2}}>
          {{ {1} }})",
      type, fmt::format(fmt::runtime(body), kInHeads)));
  return Model::load(std::as_bytes(std::span(bytes)), options);
}

/// Runs a model both ways. The side without state is on the reference backend.
class Twins {
 public:
  explicit Twins(const Model& model, Backend backend, int64_t batch = 1)
      : session(model.compile({backend}).session(
            {.observer = [this](const Step& step, double) { on_step(step); }, .state = model.state_pairs()})),
        plain_(model.compile({Backend::Reference}).session()),
        type_(model.inputs()[0].type.element),
        lengths_(batch),
        past_(2, Tensor(type_, {batch, 1, 0, 8})) {}

  /// Each sequence's mask has ones for as many tokens as it has had, and `skipped` fewer for the last one.
  std::vector<NamedValue> inputs(int64_t tokens, int64_t skipped = 0) {
    const int64_t batch = std::ssize(lengths_), total = past_[0].shape()[2] + tokens;
    Ints mask(batch * total);
    for (int64_t i = 0; i < batch; ++i)
      std::fill_n(mask.begin() + i * total, lengths_[i] + tokens - (i + 1 == batch ? skipped : 0), 1);
    const Tensor x = random({batch, tokens, kWidth}, ++seed_);
    return {{"x", make_tensor<double>(type_, x.shape(), widen<double>(x))},
            {"mask", Tensor({batch, total}, mask)}};
  }

  testing::AssertionResult agree_on(int64_t tokens, int64_t skipped = 0) {
    std::vector<NamedValue> given = inputs(tokens, skipped);
    const Outputs actual = session.run(given);
    given.insert(given.end(), {{"past_k", past_[0]}, {"past_v", past_[1]}});
    const Outputs expected = plain_.run(given);
    past_ = {expected[1], expected[2]};
    for (int64_t& length : lengths_) length += tokens;
    lengths_.back() -= skipped;
    if (actual.size() != 1) return testing::AssertionFailure() << "the state is among the outputs";
    // A shorter sequence's unused rows may hold anything.
    const bool is_padded = lengths_.back() != lengths_.front();
    const testing::AssertionResult state = close(session.state("past_v"), past_[1], 0, is_padded ? 2 : 0);
    return state ? close(actual[0], expected[0], 0, type_ == ElementType::Float32 ? 1e-5 : 4e-3) : state;
  }

  void shorten(int64_t length) {
    session.shorten_state(length);
    for (Value& past : past_) past = Op("Slice")(past, ints({0}), ints({length}), ints({2}));
    std::ranges::fill(lengths_, length);
  }

  std::function<void(const Step&)> on_step = [](const Step&) {};
  Session session;

 private:
  Session plain_;
  ElementType type_;
  Ints lengths_;
  std::vector<Value> past_;
  unsigned seed_ = 0;
};

constexpr std::string_view kSpellings[] = {kStandard, kDecomposed, kGrouped, kMerged};

TEST(State, GrowsPastItsCapacityAndIsShortened) {
  for (const Backend backend : {Backend::Reference, Backend::Auto}) {
    for (const std::string_view body : kSpellings) {
      for (const std::string_view type : {"float", "float16"}) {
        SCOPED_TRACE(fmt::format("{} {}", type, body));
        Twins twins(decoder(body, type), backend, 2);
        for (const int64_t tokens : {3, 1, 1, 125, 1, 1, 1, 70, 1}) ASSERT_TRUE(twins.agree_on(tokens));
        twins.shorten(50);
        for (const int64_t tokens : {1, 4}) ASSERT_TRUE(twins.agree_on(tokens));
        EXPECT_TRUE(fails_with("has a length of 55, and cannot be shortened to 56",
                               [&] { twins.session.shorten_state(56); }));
        twins.shorten(0);
        ASSERT_TRUE(twins.agree_on(2));
      }
    }
  }
}

TEST(State, TakesNoCopyOfAKvCache) {
  if (!is_available(Backend::OneDnn)) GTEST_SKIP() << "the reference backend copies it";
  for (const std::string_view body : kSpellings) {
    const Model model = decoder(body);
    // Each of the two caches takes 640,000 bytes and a quarter more. There is room to make them, but not for
    // a present of each.
    Session session = model.compile().session({.max_memory = 2'400'000, .state = model.state_pairs()});
    constexpr int64_t kPast = 20000;
    for (const char* input : {"past_k", "past_v"}) session.set_state(input, random({1, 1, kPast, 8}, 1));
    for (int64_t total = kPast + 1; total < kPast + 4; ++total)
      session.run({{"x", random({1, 1, kWidth}, 2)}, {"mask", Tensor({1, total}, Ints(total, 1))}});
    EXPECT_EQ(session.state("past_k").shape()[2], kPast + 3) << body;
  }
}

TEST(State, ANewLengthDoesNotPlanTheLayersAgain) {
  if (!is_available(Backend::OneDnn)) GTEST_SKIP() << "the reference backend plans each length";
  int sizings = 0;
  const CustomOperator probe{"local", "Probe",
                             [](std::span<const Value> inputs, const CustomAttributes&) {
                               return std::vector<Value>{inputs[0].tensor().clone()};
                             },
                             [&](std::span<const ValueInfo> inputs, const CustomAttributes&) {
                               ++sizings;
                               return std::vector{inputs[0]};
                             }};
  for (const auto& [spelling, result] :
       {std::pair{kStandard, "y, "}, {kDecomposed, "y = "}, {kGrouped, "y, "}, {kMerged, "y, "}}) {
    std::string body(spelling);
    body.insert(body.find(result), "earl").append(" y = local.Probe(early)");
    const Model model = decoder(body, "float", {.operators = {probe}});
    Session session = model.compile().session({.state = model.state_pairs()});
    for (int64_t total = 1; total < 9; ++total) {
      if (total == 3) sizings = 0;
      session.run({{"x", random({1, 1, kWidth}, 1)}, {"mask", Tensor({1, total}, Ints(total, 1))}});
    }
    EXPECT_EQ(sizings, 0) << body;
  }
}

TEST(State, StaysAsItWasWhenARunIsCancelledAtAnyStep) {
  for (const std::string_view body : kSpellings) {
    Twins twins(decoder(body), Backend::Auto, 2);
    // The second sequence is shorter, so that GroupQueryAttention writes inside its rows.
    ASSERT_TRUE(twins.agree_on(9, 4));
    for (int cancelled_at = 0, steps = 1; cancelled_at < steps; ++cancelled_at) {
      const Value before = twins.session.state("past_k");
      int step = 0;
      twins.on_step = [&](const Step&) {
        if (step++ == cancelled_at) throw Error(ErrorKind::Cancelled, "stopped");
      };
      EXPECT_TRUE(fails_with("stopped", [&] { twins.session.run(twins.inputs(1)); }));
      ASSERT_TRUE(close(twins.session.state("past_k"), before, 0, 0));
      steps = 0;
      twins.on_step = [&](const Step&) { ++steps; };
      ASSERT_TRUE(twins.agree_on(1)) << body;
    }
    std::stop_source source;
    twins.on_step = [&](const Step&) { source.request_stop(); };
    EXPECT_TRUE(
        fails_with("cancelled", [&] { twins.session.run(twins.inputs(200), {.stop = source.get_token()}); }));
    ASSERT_TRUE(twins.agree_on(1));
  }
}

TEST(State, AnEmptyPastOfConcatMayHaveAnotherBatch) {
  const Model model = decoder(kDecomposed);
  const auto inputs = [](int64_t batch) {
    return std::vector<NamedValue>{{"x", random({batch, 2, kWidth}, 1)},
                                   {"mask", Tensor({batch, 2}, Ints(2 * batch, 1))}};
  };
  Session used = model.compile().session({.state = model.state_pairs()});
  used.run(inputs(1));
  used.shorten_state(0);
  const Value expected =
      model.compile({Backend::Reference}).session({.state = model.state_pairs()}).run(inputs(3))[0];
  EXPECT_TRUE(close(used.run(inputs(3))[0], expected, 0, 1e-5));
  EXPECT_EQ(used.state("past_k").shape(), (Shape{3, 1, 2, 8}));
}

TEST(State, ACacheStartsEmptyAlsoWhereItsTwoLengthsShareAName) {
  const Model model =
      load_text(R"(g (float[1, 1, n, 2] x, float[1, 1, n, 2] old) => (y, float[1, 1, n, 2] all) {
    all = Concat<axis = 2>(old, x) y = Shape(all) })");
  EXPECT_TRUE(close(model.compile().session({.state = {{"all", "old"}}}).run({{"x", ramp({1, 1, 3, 2})}})[0],
                    ints({1, 1, 3, 2})));
}

TEST(State, MayBeAskedForAsAnOutput) {
  Twins twins(decoder(kStandard), Backend::Auto, 2);
  ASSERT_TRUE(twins.agree_on(5));
  Outputs outputs = twins.session.run(twins.inputs(1), {.outputs = {"present_k"}});
  EXPECT_TRUE(close(outputs[0], twins.session.state("past_k"), 0, 0));
  twins.shorten(5);
  ASSERT_TRUE(twins.agree_on(1));
}

TEST(State, CarriesARecurrentState) {
  const Model model = load_text(
      "g (float[b, 2] x, float[1, ?, 2] state) => (y, stateN) { stateN = Add(state, x) y = Identity(stateN) "
      "}");
  Session session = model.compile().session({.state = model.state_pairs()});
  EXPECT_FALSE(session.state("state").has_value());
  const std::vector<NamedValue> inputs{{"x", ramp({2, 2})}};
  Value first = session.run(inputs)[0];
  std::ranges::fill(first.tensor().mutable_data<float>(), 99);
  EXPECT_TRUE(close(session.run(inputs)[0], f32({1, 2, 2}, {2, 4, 6, 8})));
  session.set_state("state", f32({1, 1, 2}, {10, 20}));
  EXPECT_TRUE(close(session.run(inputs)[0], f32({1, 2, 2}, {11, 22, 13, 24})));
  session.release_memory();
  EXPECT_TRUE(close(session.state("state"), f32({1, 2, 2}, {11, 22, 13, 24})));
  session.reset_state();
  EXPECT_TRUE(close(session.run({{"x", ramp({1, 2})}})[0], ramp({1, 1, 2})));

  EXPECT_TRUE(fails_with("no axis that grows", [&] { session.shorten_state(0); }));
  EXPECT_TRUE(fails_with("must have shape", [&] { session.set_state("state", ramp({2, 2})); }));
  EXPECT_TRUE(fails_with("not part of this session's state", [&] { session.state("x"); }));
  EXPECT_TRUE(
      fails_with("is the session's state", [&] { session.run({inputs[0], {"state", ramp({1, 2, 2})}}); }));
  EXPECT_TRUE(
      fails_with("names output \"z\"", [&] { model.compile().session({.state = {{"z", "state"}}}); }));
  EXPECT_TRUE(fails_with("twice",
                         [&] { model.compile().session({.state = {{"y", "state"}, {"stateN", "state"}}}); }));
}

TEST(State, SharesNoMemoryWithAReturnedSequence) {
  const Model model = load_text(
      "g (float[2] x, float[2] old) => (parts, next) { next = Add(old, x) parts = SplitToSequence(next) }");
  Session session = model.compile().session({.state = {{"next", "old"}}});
  Tensor part = session.run({{"x", ramp({2})}})[0].sequence().items[1].tensor();
  part.mutable_data<float>()[0] = 99;
  EXPECT_TRUE(close(session.state("old"), ramp({2})));
}

TEST(State, AnEmptyOutputReplacesItUnlessThePairKeepsIt) {
  const Model model =
      load_text("g (float[n] x, float[m] old) => (y, next) { y = Neg(old) next = Identity(x) }");
  for (const bool keeps : {false, true}) {
    Session session = model.compile().session({.state = {{"next", "old", keeps}}});
    session.run({{"x", ramp({3})}});
    session.run({{"x", ramp({0})}});
    EXPECT_EQ(session.state("old").shape(), Shape{keeps ? 3 : 0});
  }
}

TEST(SharedBuffers, HoldPastAndPresent) {
  for (const Backend backend : {Backend::Reference, Backend::Auto}) {
    for (const std::string_view body : kSpellings) {
      // GroupQueryAttention's past may be the whole buffer. The others' grows.
      const int64_t rows = body == kGrouped ? 12 : 7;
      const Program program = decoder(body).compile({backend});
      Tensor keys = random({2, 1, 12, 8}, 1), values = random({2, 1, 12, 8}, 2);
      const auto past = [&](const Tensor& buffer) {
        return TensorView(buffer.data<float>().first(2 * rows * 8), {2, 1, rows, 8});
      };
      const std::vector<NamedValue> inputs{{"x", random({2, 1, kWidth}, 3)},
                                           {"mask", Tensor({2, 8}, Ints(16, 1))},
                                           {"past_k", past(keys)},
                                           {"past_v", past(values)}};
      const Outputs expected = program.session().run(inputs);
      const Outputs actual =
          program.session().run(inputs, {.buffers = {{"present_k", keys.mutable_data<float>()},
                                                     {"present_v", values.mutable_data<float>()}}});
      EXPECT_TRUE(close(actual[0], expected[0], 0, 0));
      EXPECT_EQ(actual[2].data<float>().data(), values.data<float>().data());
      const auto in_use = [](const Value& cache) {
        return Op("Slice")(cache, ints({0}), ints({8}), ints({2}));
      };
      EXPECT_TRUE(close(in_use(actual[2]), in_use(expected[2]), 0, 0)) << body;
      EXPECT_TRUE(fails_with("overlaps input \"past_v\"", [&] {
        program.session().run(inputs, {.buffers = {{"present_k", values.mutable_data<float>()}}});
      }));
    }
  }
}

}  // namespace
}  // namespace sardonyx::test
