// Attention, and the other operators on time series: the recurrent ones and those for signals.
#include <cmath>
#include <complex>
#include <numbers>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

/// With keys of zero, each query gets the mean of the values 1, 2, 3 that it sees.
Value mean_of_visible(const Op& op, const Value& mask) {
  return op(ramp({1, 1, 2, 1}), Tensor(Float32, {1, 1, 3, 1}), ramp({1, 1, 3, 1}), mask);
}

TEST(Attention, GivesZerosWhenEveryKeyIsMasked) {
  EXPECT_TRUE(close(mean_of_visible(Op("Attention"), tensor(Bool, {2, 3}, {0, 0, 0, 0, 1, 1})),
                    f32({1, 1, 2, 1}, {0, 2.5})));
  EXPECT_TRUE(close(mean_of_visible(Op("Attention", {{"is_causal", 1}}), tensor(Bool, {3}, {0, 1, 1})),
                    f32({1, 1, 2, 1}, {0, 2})));
  EXPECT_TRUE(close(Op("Attention")(ramp({1, 1, 1, 2}), ramp({1, 1, 0, 2}), ramp({1, 1, 0, 1})),
                    f32({1, 1, 1, 1}, {0})));
}

TEST(Attention, PadsAShortMaskFromOpset24) {
  const Tensor column(Float32, {2, 1});
  EXPECT_TRUE(close(mean_of_visible(Op("Attention").opset(23), column), f32({1, 1, 2, 1}, {2, 2})));
  EXPECT_TRUE(close(mean_of_visible(Op("Attention").opset(24), column), f32({1, 1, 2, 1}, {1, 1})));
}

TEST(Attention, RefusesInputsThatDoNotFit) {
  const Tensor x = ramp({1, 2, 2, 2}), packed = ramp({1, 2, 4});
  EXPECT_TRUE(fails_with("divide among", [&] { Op("Attention")(ramp({1, 3, 2, 2}), x, x); }));
  EXPECT_TRUE(fails_with("number of heads", [&] { Op("Attention")(packed, packed, packed); }));
  EXPECT_TRUE(fails_with("at most a column", [&] { Op("Attention")(x, x, x, ramp({2, 3})); }));
  EXPECT_TRUE(fails_with("there are 2 keys",
                         [&] { Op("Attention")(x, x, x, Value(), Value(), Value(), ints({3})); }));
  EXPECT_TRUE(fails_with("position 5",
                         [&] { Op("RotaryEmbedding")(x, ramp({5, 1}), ramp({5, 1}), i64({1, 2}, {0, 5})); }));
  const Op linear("LinearAttention", {{"q_num_heads", 2}, {"kv_num_heads", 2}, {"update_rule", "gated"}});
  EXPECT_TRUE(fails_with("decay goes with", [&] { linear(packed, packed, packed); }));
  EXPECT_TRUE(
      fails_with("must be 2 or 4", [&] { linear(packed, packed, packed, Value(), ramp({1, 2, 3})); }));
}

TEST(Attention, RotatesEverySequenceByTablesWithoutPositions) {
  const Value y = Op("RotaryEmbedding")(ramp({2, 1, 2, 2}), f32({1, 2, 1}, {1, 0}), f32({1, 2, 1}, {0, 1}));
  EXPECT_TRUE(close(y, f32({2, 1, 2, 2}, {1, 2, -4, 3, 5, 6, -8, 7})));
}

TEST(Attention, InfersTheCacheAndTheKeys) {
  GraphBuilder builder;
  const ValueId query = builder.input("q", Float32, {"batch", "seq", 32});
  const ValueId key = builder.input("k", Float32, {"?", "seq", "?"});
  const ValueId past = builder.input("cache", Float32, {"batch", 2, "past", 8});
  const auto outputs = builder.node_with_outputs(3, "Attention", {query, key, key, kAbsent, past, past},
                                                 {{"q_num_heads", 4}, {"kv_num_heads", 2}});
  builder.output(outputs[0]);
  EXPECT_EQ(inferred(builder, key), "[batch, seq, 16]");
  EXPECT_EQ(inferred(builder, outputs[0]), "[batch, seq, 32]");
  EXPECT_EQ(inferred(builder, outputs[1]), "[batch, 2, seq+past, 8]");
}

TEST(Attention, RefusesAModifierThatChangesTheShape) {
  GraphBuilder modifier;
  modifier.output(modifier.node("ReduceSum", {modifier.input("scores", Float32, {"?", "?", "?", "?"})}));
  const Op flex("ai.onnx.preview.FlexAttention", {{"score_mod", modifier.build_subgraph()}});
  const Tensor x = ramp({1, 1, 2, 2});
  EXPECT_TRUE(fails_with("must return float32 [1, 1, 2, 2]", [&] { flex(x, x, x); }));
}

// With weights of 1 and Relu, an RNN keeps a running sum.
TEST(Recurrent, RunsEachSequenceForItsOwnLength) {
  const Op sum("RNN",
               {{"direction", "bidirectional"}, {"activations", Strings{"Relu", "Relu"}}, {"layout", 1}});
  const Tensor ones = f32({2, 1, 1}, {1, 1});
  const auto outputs = sum.run({ramp({3, 3, 1}), ones, ones, Value(), tensor(Int32, {3}, {3, 2, 0})}, 2);
  EXPECT_TRUE(close(outputs[0], f32({3, 3, 2, 1}, {1, 6, 3, 5, 6, 3, 4, 9, 9, 5, 0, 0, 0, 0, 0, 0, 0, 0})));
  EXPECT_TRUE(close(outputs[1], f32({3, 2, 1}, {6, 6, 9, 9, 0, 0})));
  EXPECT_TRUE(
      fails_with("length is 4", [&] { sum(ramp({1, 3, 1}), ones, ones, Value(), tensor(Int32, {1}, {4})); }));
}

TEST(Recurrent, HandsAlphasToTheActivationsThatHaveOne) {
  // The update gate is Relu(-1), so the output is the candidate, 3 * 2 + 4.
  const Op gru("GRU", {{"activations", Strings{"Relu", "Affine"}},
                       {"activation_alpha", Floats{3}},
                       {"activation_beta", Floats{4}}});
  EXPECT_TRUE(close(gru.opset(1)(ramp({1, 1, 1}), f32({1, 3, 1}, {-1, 0, 2}), ramp({1, 3, 1})),
                    f32({1, 1, 1, 1}, {10})));
}

TEST(Recurrent, LstmClipsAndCouplesItsGates) {
  // i = o = 0.25, f = 1 - i and the candidate is 8 clipped to 2. C = 0.75 * 4 + 0.25 * 2, which h sees as 2.
  const Op lstm("LSTM",
                {{"activations", Strings{"Relu", "Relu", "Relu"}}, {"clip", 2.0F}, {"input_forget", 1}});
  const auto outputs = lstm.run({ramp({1, 1, 1}), f32({1, 4, 1}, {0.25, 0.25, 9, 8}), ramp({1, 4, 1}),
                                 Value(), Value(), Value(), f32({1, 1, 1}, {4})},
                                3);
  EXPECT_TRUE(close(outputs[1], f32({1, 1, 1}, {0.5})));
  EXPECT_TRUE(close(outputs[2], f32({1, 1, 1}, {3.5})));
}

TEST(Recurrent, InfersTheInputWidthFromTheWeights) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"steps", "batch", "?"});
  const ValueId y =
      builder.node("LSTM", {x, builder.constant(ramp({1, 8, 5})), builder.constant(ramp({1, 8, 2}))});
  builder.output(y);
  EXPECT_EQ(inferred(builder, x), "[steps, batch, 5]");
  EXPECT_EQ(inferred(builder, y), "[steps, 1, batch, 2]");
}

TEST(Signal, DftMatchesItsDefinitionAtEveryLength) {
  for (int64_t n = 1; n <= 40; ++n) {
    const Tensor x = random({n, 2}, n);
    std::vector<double> expected;
    for (int64_t k = 0; k < n; ++k) {
      std::complex<double> sum;
      for (int64_t j = 0; j < n; ++j) {
        const double angle = -2 * std::numbers::pi * static_cast<double>(j * k) / static_cast<double>(n);
        sum +=
            std::complex<double>(x.data<float>()[2 * j], x.data<float>()[2 * j + 1]) * std::polar(1.0, angle);
      }
      expected.insert(expected.end(), {sum.real(), sum.imag()});
    }
    EXPECT_TRUE(close(Op("DFT")(x), f32({n, 2}, expected))) << n;
  }
}

TEST(Signal, RealTransformOfALongPrimeLengthInverts) {
  constexpr int64_t kPrime = 10007;
  const Tensor x = random({kPrime, 1}, 1);
  const Value spectrum = Op("DFT", {{"onesided", 1}})(x);
  EXPECT_TRUE(
      close(Op("DFT", {{"onesided", 1}, {"inverse", 1}})(spectrum, i64({}, {kPrime})), x, 1e-5, 1e-6));
}

TEST(Signal, PadsAnEmptySignal) {
  EXPECT_TRUE(close(Op("DFT")(ramp({0, 1}), i64({}, {3})), Tensor(Float32, {3, 2})));
  EXPECT_EQ(Op("HannWindow")(i64({}, {0})).shape(), Shape{0});
  EXPECT_TRUE(close(Op("HannWindow", {{"periodic", 0}})(i64({}, {1})), f32({1}, {1})));
}

TEST(Signal, RefusesBadLengthsAndAxes) {
  EXPECT_TRUE(fails_with("dft_length must be at least 1", [] { Op("DFT")(ramp({4, 1}), i64({}, {0})); }));
  EXPECT_TRUE(fails_with("cannot be transformed", [] { Op("DFT").opset(17)(ramp({4, 1})); }));
  EXPECT_TRUE(fails_with("last axis of a signal", [] { Op("DFT")(ramp({4, 3})); }));
  EXPECT_TRUE(fails_with("frame_step must be at least 1",
                         [] { Op("STFT")(ramp({1, 4, 1}), i64({}, {0}), ramp({2})); }));
  EXPECT_TRUE(fails_with("must fit", [] { Op("STFT")(ramp({1, 4, 1}), i64({}, {1}), ramp({5})); }));
  EXPECT_TRUE(fails_with("sample_rate", [] {
    Op("MelWeightMatrix")(i64({}, {2}), i64({}, {8}), i64({}, {0}), f32({}, {0}), f32({}, {1}));
  }));
}

TEST(Signal, ChecksInputsThatItsSizeDoesNotNeed) {
  EXPECT_TRUE(fails_with("cannot be transformed", [] { Op("DFT")(ramp({4, 1}), Value(), i64({}, {-1})); }));
  GraphBuilder builder;
  const ValueId length = builder.input_like("length", i64({}, {0}));
  builder.output(builder.node("STFT", {builder.constant(ramp({1, 4, 1})), builder.constant(i64({}, {1})),
                                       builder.constant(ramp({2})), length}));
  EXPECT_EQ(run(builder, {i64({}, {2})})[0].shape(), (Shape{1, 3, 2, 2}));
  EXPECT_TRUE(fails_with("as long as a frame", [&] { run(builder, {i64({}, {3})}); }));
}

TEST(Signal, CountsFramesSymbolically) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", Float32, {"batch", "samples", 1});
  const ValueId y = builder.node("STFT", {x, builder.constant(i64({}, {8})), builder.constant(ramp({16}))});
  builder.output(y);
  EXPECT_EQ(inferred(builder, y), "[batch, samples//8-1, 9, 2]");
}

}  // namespace
}  // namespace sardonyx::test
