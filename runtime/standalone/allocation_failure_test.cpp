// Makes each allocation fail in turn. It replaces `operator new`, so it is a program of its own.
#include <gtest/gtest.h>
#include <sardonyx/inspection.h>
#include <sardonyx/sardonyx.h>

#include <cstdlib>
#include <new>

#include "loader/files/text_model.h"

namespace {

// How many more succeed. Negative when all do.
thread_local long allocations_left = -1;

}  // namespace

// Not inlined, or GCC would see `malloc` paired with `delete`.
[[gnu::noinline]] void* operator new(std::size_t size) {
  void* block = allocations_left-- == 0 ? nullptr : std::malloc(size == 0 ? 1 : size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size == 0 ? 1 : size);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace sardonyx {
namespace {

constexpr std::string_view kModel = R"(
  <ir_version: 10, opset_import: ["" : 21]>
  g (float[n, 2] x) => (float[] y) <float[2, 2] w = {1, 2, 3, 4}, int64 trips = {2}> {
    product = MatMul(x, w)
    negated = Neg(trips)
    count = Abs(negated)
    y = Loop(count, , product) <body = b (int64 i, bool go, float[] s) => (bool on, float[] t) {
      on = Identity(go)
      t = Add(s, x)
    }>
  })";

// In the binary format, because ONNX's text parser does not survive a failed allocation.
Model load() {
  static const std::string bytes =
      *loader::binary_from_text(loader::Region(std::as_bytes(std::span(kModel))));
  return Model::load(std::as_bytes(std::span(bytes)));
}

// Until `action` needs fewer allocations than succeed. `afterwards` runs after each time.
void fail_each_allocation(
    const std::function<void()>& action, const std::function<void()>& afterwards = [] {}) {
  action();  // Libraries set themselves up on first use.
  int failures = 0;
  for (long count = 0;; ++count) {
    allocations_left = count;
    try {
      action();
    } catch (const Error& error) {
      allocations_left = -1;
      ASSERT_EQ(error.kind(), ErrorKind::LimitExceeded) << count << ": " << error.what();
      ++failures;
    }
    if (std::exchange(allocations_left, -1) >= 0) break;
    afterwards();
  }
  EXPECT_GT(failures, 10);
}

TEST(FailedAllocation, IsAnErrorWhileLoading) { fail_each_allocation(load); }

TEST(FailedAllocation, IsAnErrorWhileInferring) {
  const Model model = load();
  fail_each_allocation([&] { inspect(model); });
}

TEST(FailedAllocation, IsAnErrorWhileCompiling) {
  const Model model = load();
  fail_each_allocation([&] { model.compile().session(); });
}

TEST(FailedAllocation, LeavesTheSessionReadyForTheNextRun) {
  const std::vector<NamedValue> inputs{{"x", Tensor({1, 2}, std::vector{1.F, 1.F})}};
  for (const Backend backend : {Backend::Reference, Backend::Auto}) {
    Session session = load().compile({backend, 1}).session();
    const auto plan_and_run = [&] {
      session.release_memory();
      session.run(inputs);
    };
    fail_each_allocation(plan_and_run, [&] {
      const Outputs outputs = session.run(inputs);
      const std::span<const float> y = outputs[0].data<float>();
      ASSERT_EQ(std::vector(y.begin(), y.end()), (std::vector{6.F, 8.F}));
    });
  }
}

}  // namespace
}  // namespace sardonyx
