// Attention as one operator, at sizes that cross its tiles, blocks and chunks.
#include <array>
#include <limits>
#include <utility>

#include "backends/onednn/seeded_test_support.h"
#include "core/convert.h"

namespace sardonyx::test {
namespace {

class OneDnnFusedAttention : public SeededTest {
 protected:
  ValueId feed(DifferentialTest& test, ElementType type, const Shape& shape) {
    return test.feed(make_tensor<double>(type, shape, widen<double>(random(shape, between(1, 9999), -2, 2))));
  }
};

TEST_F(OneDnnFusedAttention, OverACacheOfEachType) {
  for (int round = 0; round < 45; ++round) {
    const ElementType type =
        std::array{ElementType::Float32, ElementType::Float16, ElementType::BFloat16}[round % 3];
    const int64_t batch = between(1, 2), key_heads = between(1, 2), heads = key_heads * between(1, 4);
    const int64_t tokens = coin() ? between(1, 3) : between(4, 70),
                  past = coin() ? between(0, 50) : between(150, 420);
    const int64_t size = coin() ? 64 : between(1, 40), value_size = coin() ? size : between(1, 80);
    DifferentialTest test;
    const std::vector results = test.node_with_outputs(
        3, "Attention",
        {feed(test, type, {batch, heads, tokens, size}), feed(test, type, {batch, key_heads, tokens, size}),
         feed(test, type, {batch, key_heads, tokens, value_size}),
         coin() ? feed(test, type, {heads, tokens, past + tokens}) : kAbsent,
         feed(test, type, {batch, key_heads, past, size}),
         feed(test, type, {batch, key_heads, past, value_size})},
        {{"is_causal", between(0, 1)},
         {"left_window_size", coin() ? -1 : between(0, 200)},
         {"softcap", coin() ? 0.F : 3.F}});
    test.output(results[1]);
    test.output(results[2]);
    ASSERT_TRUE(test.agrees(results[0], type == ElementType::Float32   ? 1e-5
                                        : type == ElementType::Float16 ? 1e-3
                                                                       : 8e-3))
        << round;
    EXPECT_EQ(test.steps().size(), 1);
  }
}

TEST_F(OneDnnFusedAttention, PassesOverWhatAMaskHides) {
  for (int round = 0; round < 20; ++round) {
    const int64_t tokens = coin() ? 1 : between(2, 70), keys = between(1, 500);
    const float hidden =
        coin() ? std::numeric_limits<float>::lowest() : -std::numeric_limits<float>::infinity();
    std::vector<float> mask(tokens * keys, hidden);
    for (int64_t row = 0; row < tokens; ++row) {
      const int64_t first = between(0, keys), end = between(first, keys);
      std::fill(mask.begin() + row * keys + first, mask.begin() + row * keys + end, coin() ? 0.F : -1.F);
      // In float32 the lowest number swallows the scores, and in double it does not.
      if (first == end) std::fill_n(mask.begin() + row * keys, keys, -std::numeric_limits<float>::infinity());
    }
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node("Attention", {test.feed({1, 2, tokens, 16}), test.feed({1, 1, keys, 16}),
                                test.feed({1, 1, keys, 16}), test.feed(Tensor({tokens, keys}, mask))})))
        << round;
  }
}

TEST_F(OneDnnFusedAttention, AMaskDoesNotHideAScoreThatIsNotFinite) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  // The first key's score is finite or -inf, and the masked one's is +inf.
  for (const auto& [query, masked_key] : {std::pair(1.F, kInfinity), std::pair(kInfinity, 1.F)}) {
    DifferentialTest test;
    EXPECT_TRUE(test.agrees(test.node(
        "Attention", {test.feed(Tensor({1, 1, 1, 1}, std::vector{query})),
                      test.feed(Tensor({1, 1, 2, 1}, std::vector{-1.F, masked_key})), test.feed({1, 1, 2, 1}),
                      test.feed(Tensor({1, 2}, std::vector{0.F, -kInfinity}))})));
  }
}

}  // namespace
}  // namespace sardonyx::test
