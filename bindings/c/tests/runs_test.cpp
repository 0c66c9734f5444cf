#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "bindings/c/tests/test_support.h"

namespace sardonyx::c_api::testing {
namespace {

const char* const kX = "x";
const char* const kY = "y";

Ort::Value one_row() { return tensor<float>({1, 2}, {1, 2}); }

TEST(Run, GivesTheOutputsThatAreAskedForInTheirOrder) {
  auto session = session_of(kAddAndNegate);
  const auto outputs = run(session, {"x"}, {one_row()}, {"z", "y"});
  EXPECT_EQ(elements_of(outputs[0]), (Floats{-1, -2}));
  EXPECT_EQ(elements_of(outputs[1]), (Floats{11, 22}));
  EXPECT_EQ(outputs[0].GetTensorMemoryInfo().GetAllocatorName(), "Cpu");
  EXPECT_EQ(outputs[0].GetTensorMemoryInfo().GetAllocatorType(), OrtArenaAllocator);
  EXPECT_EQ(elements_of(run(session, {"w", "x"}, {tensor<float>({2}, {1, 1}), one_row()}, {"y"})[0]),
            (Floats{2, 3}));
  EXPECT_EQ(elements_of(run(session, {"x"}, {one_row()}, {"y", "y"})[1]), (Floats{11, 22}));
}

TEST(Run, RefusesWhatDoesNotSuitTheModel) {
  auto session = session_of(kAddAndNegate);
  EXPECT_EQ(code_of([&] { run(session, {"other"}, {one_row()}, {"y"}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { run(session, {"x"}, {one_row()}, {"other"}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { run(session, {"x"}, {one_row()}, {}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { run(session, {"x"}, {tensor<double>({1, 2}, {1, 2})}, {"y"}); }),
            ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { run(session, {"x"}, {tensor<float>({2}, {1, 2})}, {"y"}); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { run(session, {"x"}, {tensor<float>({2, 1}, {1, 2})}, {"y"}); }),
            ORT_INVALID_ARGUMENT);
  EXPECT_NE(code_of([&] { run(session, {}, {}, {"y"}); }), ORT_OK);
  EXPECT_EQ(elements_of(run(session, {"x"}, {one_row()}, {"y"})[0]), (Floats{11, 22}));
}

TEST(Run, TellsAnIndexOutOfRangeFromOtherFailuresOfANode) {
  auto product = session_of("square (float[m, n] x) => (float[] y) { y = MatMul(x, x) }");
  EXPECT_EQ(code_of([&] { run(product, {"x"}, {one_row()}, {"y"}); }), ORT_FAIL);
  auto lookup = session_of("lookup (int64[1] x) => (int64[1] y) { y = Gather(x, x) }");
  EXPECT_EQ(code_of([&] { run(lookup, {"x"}, {tensor<std::int64_t>({1}, {5})}, {"y"}); }),
            ORT_INVALID_ARGUMENT);
}

TEST(SardonyxRun, FailsForAMissingInputAsTheNewestReleaseDoes) {
  auto session = session_of(kAddAndNegate);
  EXPECT_EQ(code_of([&] { run(session, {}, {}, {"y"}); }), ORT_FAIL);
}

TEST(Run, WritesIntoTheCallersTensor) {
  auto session = session_of(kAddAndNegate);
  Floats memory(4);
  const Ort::Value x = one_row();
  Ort::Value y = view(memory, {1, 2});
  session.Run({}, &kX, &x, 1, &kY, &y, 1);
  EXPECT_EQ(memory, (Floats{11, 22, 0, 0}));
  for (const Sizes& shape : {Sizes{2, 2}, Sizes{2}, Sizes{0, 2}}) {
    y = view(memory, shape);
    EXPECT_NE(code_of([&] { session.Run({}, &kX, &x, 1, &kY, &y, 1); }), ORT_OK);
  }
}

TEST(Run, WritesOverItsInput) {
  auto session = session_of(kAddAndNegate);
  Floats state{1, 2};
  const Ort::Value x = view(state, {1, 2});
  Ort::Value y = view(state, {1, 2});
  for (int step = 0; step < 3; ++step) session.Run({}, &kX, &x, 1, &kY, &y, 1);
  EXPECT_EQ(state, (Floats{31, 62}));
}

TEST(Run, WritesStringsIntoTheCallersTensor) {
  auto session = session_of("twice (string[n] x) => (string[n] y) { y = StringConcat(x, x) }");
  const Ort::Value x = strings({"ab"});
  Ort::Value y = strings({""});
  session.Run({}, &kX, &x, 1, &kY, &y, 1);
  EXPECT_EQ(strings_of(y), Strings{"abab"});
}

TEST(Run, GivesOutputsThatTheCallerMayChange) {
  auto session =
      session_of(R"(copies (float[n] x) => (float[n] a, float[n] b, float[n] c, float[2] d, float[2] e)
    <float[2] w = {5, 6}> { a = Identity(x)  b = Neg(x)  c = Identity(b)  d = Identity(w)  e = Neg(w) })");
  const Ort::Value x = tensor<float>({1}, {1});
  for (int round = 0; round < 3; ++round) {
    auto outputs = run(session, {"x"}, {x}, {"a", "b", "c", "d", "e"});
    Floats firsts;
    for (Ort::Value& output : outputs) firsts.push_back(std::exchange(output.At<float>({0}), 99));
    EXPECT_EQ(firsts, (Floats{1, -1, -1, 5, -5}));
  }
}

TEST(Run, ServesManyThreads) {
  auto session = session_of(kAddAndNegate);
  std::vector<std::jthread> threads;
  for (const float own : {1.0F, 2.0F, 3.0F, 4.0F}) {
    threads.emplace_back([&, own] {
      for (int i = 0; i < 200; ++i) {
        const auto outputs = run(session, {"x"}, {tensor<float>({1, 2}, {own, own})}, {"y"});
        ASSERT_EQ(elements_of(outputs[0]), (Floats{own + 10, own + 20}));
      }
    });
  }
}

TEST(RunOptions, KeepTheirSettings) {
  Ort::RunOptions options;
  EXPECT_EQ(options.GetRunLogSeverityLevel(), -1);
  options.SetRunTag("tag").SetRunLogSeverityLevel(4).SetRunLogVerbosityLevel(2);
  options.AddConfigEntry("memory.enable_memory_arena_shrinkage", "cpu:0");
  EXPECT_STREQ(options.GetRunTag(), "tag");
  EXPECT_EQ(options.GetRunLogSeverityLevel(), 4);
  EXPECT_EQ(options.GetRunLogVerbosityLevel(), 2);
  EXPECT_STREQ(options.GetConfigEntry("memory.enable_memory_arena_shrinkage"), "cpu:0");
  const Ort::Value x = one_row();
  EXPECT_EQ(elements_of(session_of(kAddAndNegate).Run(options, &kX, &x, 1, &kY, 1)[0]), (Floats{11, 22}));
}

TEST(RunOptions, StopARunFromAnotherThreadUntilTheyAreReset) {
  auto session =
      session_of(R"(count (int64 x) => (float y) <float zero = {0}, float one = {1}, bool yes = {1}> {
    y = Loop<body = step (int64 i, bool go, float sum) => (bool more, float next) {
      more = Identity(go)  next = Add(sum, one) }>(x, yes, zero) })");
  Ort::RunOptions options;
  const Ort::Value for_ever = tensor<std::int64_t>({}, {1LL << 60}), three = tensor<std::int64_t>({}, {3});
  auto code = std::async(std::launch::async,
                         [&] { return code_of([&] { session.Run(options, &kX, &for_ever, 1, &kY, 1); }); });
  EXPECT_EQ(code.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  options.SetTerminate();
  EXPECT_EQ(code.get(), ORT_FAIL);
  EXPECT_EQ(code_of([&] { session.Run(options, &kX, &three, 1, &kY, 1); }), ORT_FAIL);
  options.UnsetTerminate();
  EXPECT_EQ(elements_of(session.Run(options, &kX, &three, 1, &kY, 1)[0]), Floats{3});
}

TEST(RunAsync, CallsBackWithTheOutputsOrAStatus) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2);
  auto session = session_of(kAddAndNegate, options);
  using Result = std::pair<std::size_t, OrtErrorCode>;
  const Ort::RunOptions run_options;
  const Ort::Value x = one_row();
  Ort::Value y(nullptr);
  const auto result_of = [&](const char* input) {
    std::promise<Result> done;
    auto future = done.get_future();
    const auto callback = [](void* promise, OrtValue**, std::size_t count, OrtStatus* status) {
      std::promise<Result>(std::move(*static_cast<std::promise<Result>*>(promise)))
          .set_value({count, code_of(status)});
    };
    session.RunAsync(run_options, &input, &x, 1, &kY, &y, 1, callback, &done);
    return future.get();
  };
  EXPECT_EQ(result_of("other"), Result(0, ORT_INVALID_ARGUMENT));
  EXPECT_EQ(result_of("x"), Result(1, ORT_OK));
  EXPECT_EQ(elements_of(y), (Floats{11, 22}));
}

TEST(IoBinding, ReadsAndWritesTheBoundMemoryAtEachRun) {
  auto session = session_of(kAddAndNegate);
  Floats x{1, 2}, y(2);
  Ort::IoBinding binding(session);
  EXPECT_TRUE(binding.GetOutputNames().empty());
  binding.BindInput("x", tensor<float>({1, 2}, {0, 0}));
  binding.BindInput("x", view(x, {1, 2}));
  binding.BindOutput("z", Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
  binding.BindOutput("y", view(y, {1, 2}));
  session.Run({}, binding);
  EXPECT_EQ(y, (Floats{11, 22}));

  x[0] = 5;
  binding.SynchronizeInputs();
  session.Run({}, binding);
  binding.SynchronizeOutputs();
  EXPECT_EQ(y, (Floats{15, 22}));
  EXPECT_EQ(binding.GetOutputNames(), (Strings{"z", "y"}));
  const auto values = binding.GetOutputValues();
  binding.ClearBoundOutputs();
  EXPECT_EQ(elements_of(values[0]), (Floats{-5, -2}));
  EXPECT_EQ(values[1].GetTensorData<float>(), y.data());
  EXPECT_TRUE(binding.GetOutputValues().empty());
}

TEST(IoBinding, SharesOneBufferBetweenPastAndPresent) {
  auto session = session_of(R"(<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    decode (float[1, 1, 8] q, float[1, 1, 8] v, float[1, 1, 4, 8] past_k, float[1, 1, 4, 8] past_v, int32[1] last, int32 total)
        => (float[1, 1, 8] y, float[] present_k, float[] present_v) {
      y, present_k, present_v = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>(
          q, v, v, past_k, past_v, last, total) })");
  Floats keys(32), values(32), y(8);
  Ort::IoBinding binding(session);
  binding.BindInput("q", tensor({1, 1, 8}, Floats(8)));
  binding.BindInput("past_k", view(keys, {1, 1, 4, 8}));
  binding.BindInput("past_v", view(values, {1, 1, 4, 8}));
  binding.BindOutput("y", view(y, {1, 1, 8}));
  binding.BindOutput("present_k", view(keys, {1, 1, 4, 8}));
  binding.BindOutput("present_v", view(values, {1, 1, 4, 8}));
  for (int token = 0; token < 4; ++token) {
    binding.BindInput("v", tensor({1, 1, 8}, Floats(8, 2.0F * token + 2)));
    binding.BindInput("last", tensor<std::int32_t>({1}, {token}));
    binding.BindInput("total", tensor<std::int32_t>({}, {token + 1}));
    session.Run({}, binding);
    EXPECT_NEAR(y[0], token + 2, 1e-5) << "a query of zeros gives the mean of the values";
  }
  EXPECT_EQ((Floats{values[0], values[8], values[16], values[24]}), (Floats{2, 4, 6, 8}));
}

TEST(IoBinding, FailsWithoutItsInputsOrWithAWrongName) {
  auto session = session_of(kAddAndNegate);
  Ort::IoBinding binding(session);
  binding.BindInput("x", one_row());
  binding.BindOutput("y", one_row());
  binding.ClearBoundInputs();
  EXPECT_NE(code_of([&] { session.Run({}, binding); }), ORT_OK);
  binding.BindInput("x", one_row());
  binding.BindOutput("other", one_row());
  EXPECT_EQ(code_of([&] { session.Run({}, binding); }), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { binding.BindInput("other", one_row()); }), ORT_FAIL);
}

}  // namespace
}  // namespace sardonyx::c_api::testing
