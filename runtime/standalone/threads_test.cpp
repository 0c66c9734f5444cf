// A program of its own, on the public API alone, so that ThreadSanitizer needs no more than the library
// built.
#include <gtest/gtest.h>
#include <sardonyx/sardonyx.h>

#include <algorithm>
#include <cmath>
#include <thread>

namespace sardonyx {
namespace {

constexpr int kThreads = 8;
constexpr int kRuns = 250;
constexpr int kShapes = 23;

// Weights to pack, a oneDNN primitive, fused links, shape arithmetic, a size that depends on data, a
// subgraph.
constexpr std::string_view kModel = R"(
  <ir_version: 10, opset_import: ["" : 21]>
  mixed (float[1, 3, height, 24] x) => (y, positions, branch)
      <float first = {0}, float one = {1}, float end1 = {432}, float end2 = {2304}, float end3 = {640},
       int64[4] shape1 = {16, 3, 3, 3}, int64[4] shape2 = {16, 16, 3, 3}, int64[2] shape3 = {16, 40},
       int64[3] rows = {1, 16, -1}> {
    r1 = Range(first, end1, one)  s1 = Sin(r1)  w1 = Reshape(s1, shape1)
    r2 = Range(first, end2, one)  s2 = Sin(r2)  w2 = Reshape(s2, shape2)
    r3 = Range(first, end3, one)  s3 = Sin(r3)  w3 = Reshape(s3, shape3)
    c1 = Conv<pads = [1, 1, 1, 1]>(x, w1)  a1 = Relu(c1)
    c2 = Conv<pads = [1, 1, 1, 1]>(a1, w2)  sum = Add(c2, a1)  a2 = Tanh(sum)
    flat = Reshape(a2, rows)  tokens = Transpose<perm = [0, 2, 1]>(flat)
    scores = MatMul(tokens, w3)  y = Softmax(scores)
    positive = Greater(x, first)  positions = NonZero(positive)
    mean = ReduceMean<keepdims = 0>(x)  high = Greater(mean, first)
    branch = If(high) <then_branch = t () => (p) { p = MatMul(tokens, w3) },
                       else_branch = e () => (n) { n = Neg(tokens) }>
  })";

std::vector<NamedValue> input_number(int number) {
  Tensor x(ElementType::Float32, {1, 3, 1 + number, 24});
  auto angle = static_cast<float>(number);
  for (float& element : x.mutable_data<float>()) element = std::sin(angle += 0.7F);
  return {{"x", x}};
}

bool same_bits(const Outputs& a, const Outputs& b) {
  return std::ranges::equal(a, b, [](const NamedValue& x, const NamedValue& y) {
    return x.value.shape() == y.value.shape() &&
           std::ranges::equal(x.value.tensor().bytes(), y.value.tensor().bytes());
  });
}

void expect_threads_to_agree(Backend backend) {
  const Model model = Model::load(std::as_bytes(std::span(kModel)));
  Session alone = model.compile({.backend = backend, .threads = 3}).session();
  std::vector<Outputs> expected;
  expected.reserve(kShapes);
  for (int number = 0; number < kShapes; ++number) expected.push_back(alone.run(input_number(number)));

  // A fresh program, so that the threads also race to pack its weights.
  const Program program = model.compile({.backend = backend, .threads = 3});
  std::vector<int> agreed(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      Session session = program.session();
      for (int run = 0; run < kRuns; ++run) {
        const int number = run * (thread + 1) % kShapes;
        agreed[thread] += same_bits(session.run(input_number(number)), expected[number]) ? 1 : 0;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(agreed, std::vector(kThreads, kRuns));
}

TEST(OneProgram, ServesEightThreadsOnTheReferenceBackend) { expect_threads_to_agree(Backend::Reference); }

TEST(OneProgram, ServesEightThreadsOnOneDnn) {
  if (!is_available(Backend::OneDnn)) GTEST_SKIP() << "built without oneDNN";
  expect_threads_to_agree(Backend::OneDnn);
}

}  // namespace
}  // namespace sardonyx
