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

TEST_F(OneDnnFusedAttention, AHiddenValueThatIsNotFiniteActsAsOnTheReference) {
  for (int round = 0; round < 60; ++round) {
    const int64_t tokens = coin() ? 1 : between(2, 70), keys = tokens + between(0, 300);
    Tensor hidden_key = random({1, 1, keys, 8}, round), hidden_value = random({1, 1, keys, 8}, round + 1);
    (coin() ? hidden_key : hidden_value).mutable_data<float>()[between(0, 8 * keys - 1)] = NAN;
    std::vector<float> mask(keys, -std::numeric_limits<float>::infinity());
    std::fill_n(mask.begin(), between(1, keys), 0.F);
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(
        test.node("Attention",
                  {test.feed({1, 2, tokens, 8}), test.feed(hidden_key), test.feed(hidden_value),
                   coin() ? test.feed(Tensor({1, keys}, mask)) : kAbsent},
                  {{"is_causal", between(0, 1)}, {"left_window_size", coin() ? -1 : between(0, 90)}})))
        << round;
  }
}

TEST_F(OneDnnFusedAttention, OfADecoderWithACacheOfFixedSize) {
  for (int round = 0; round < 20; ++round) {
    const int64_t batch = between(1, 2), heads = between(1, 3), size = between(1, 40), room = between(2, 300);
    DifferentialTest test(1);
    const auto token = [&] { return test.feed({batch, 1, heads * size}); };
    const auto cache = [&] { return test.feed({batch, heads, room, size}); };
    const std::vector results = test.node_with_outputs(
        3, "com.microsoft.DecoderMaskedMultiHeadAttention",
        {token(), token(), token(), kAbsent, kAbsent, cache(), cache(),
         test.feed(make_tensor<int64_t>(ElementType::Int32, {1}, several(1, 0, room - 1))), kAbsent, kAbsent,
         coin() ? test.weights({3 * heads * size}) : kAbsent},
        {{"num_heads", heads}, {"past_present_share_buffer", 1}});
    test.output(results[1]);
    test.output(results[2]);
    ASSERT_TRUE(test.agrees(results[0])) << round;
  }
}

TEST_F(OneDnnFusedAttention, Sparse) {
  for (int round = 0; round < 30; ++round) {
    const int64_t key_heads = between(1, 2), heads = key_heads * between(1, 3), size = 16 * between(1, 2);
    const int64_t block_size = 16 * between(1, 4), blocks = between(2, 7), room = block_size * blocks;
    const int64_t tokens = coin() ? 1 : between(2, room), total = tokens == 1 ? between(1, room) : tokens;
    const int64_t layouts = coin() ? 1 : heads;
    Ints starts, columns(layouts * blocks * blocks, -1);
    for (int64_t layout = 0; layout < layouts; ++layout) {
      starts.push_back(0);
      for (int64_t row = 0, count = 0; row < blocks; ++row) {
        for (int64_t column = 0; column <= row; ++column) {
          if (column == row || coin()) columns[layout * blocks * blocks + count++] = column;
        }
        starts.push_back(count);
      }
    }
    DifferentialTest test(1);
    const auto integers = [&](const Shape& shape, const Ints& values) {
      return test.feed(make_tensor<int64_t>(ElementType::Int32, shape, values));
    };
    const std::vector results = test.node_with_outputs(
        3, "com.microsoft.SparseAttention",
        {test.feed({1, tokens, heads * size}), test.feed({1, tokens, key_heads * size}),
         test.feed({1, tokens, key_heads * size}), test.feed({1, key_heads, room, size}),
         test.feed({1, key_heads, room, size}), integers({layouts, blocks + 1}, starts),
         integers({layouts, blocks * blocks}, columns), integers({}, {total}), integers({1}, {total}),
         test.weights({room, size / 2}), test.weights({room, size / 2})},
        {{"num_heads", heads},
         {"kv_num_heads", key_heads},
         {"sparse_block_size", block_size},
         {"do_rotary", between(0, 1)}});
    test.output(results[1]);
    test.output(results[2]);
    ASSERT_TRUE(test.agrees(results[0])) << round;
  }
}

TEST_F(OneDnnFusedAttention, Linear) {
  for (int round = 0; round < 60; ++round) {
    const int64_t batch = between(1, 2), tokens = between(1, 20), size = between(1, 20),
                  value_size = between(1, 90);
    const int64_t heads = 1 << between(0, 2), value_heads = 1 << between(0, 2),
                  key_heads = std::min<int64_t>(1 << between(0, 2), value_heads);
    const std::string rule = one_of({"linear", "gated", "delta", "gated_delta"});
    DifferentialTest test(1);
    const std::vector results = test.node_with_outputs(
        2, "com.microsoft.LinearAttention",
        {test.feed({batch, tokens, heads * size}), test.feed({batch, tokens, key_heads * size}, -0.3, 0.3),
         test.feed({batch, tokens, value_heads * value_size}),
         coin() ? test.feed({batch, value_heads, size, value_size}) : kAbsent,
         rule.starts_with("gated") ? test.feed({batch, tokens, value_heads * (coin() ? 1 : size)}, -1, 0)
                                   : kAbsent,
         rule.ends_with("delta") ? test.feed({batch, tokens, coin() ? 1 : value_heads}, 0, 1) : kAbsent},
        {{"q_num_heads", heads}, {"kv_num_heads", value_heads}, {"update_rule", rule}});
    test.output(results[1]);
    ASSERT_TRUE(test.agrees(results[0])) << round;
  }
}

}  // namespace
}  // namespace sardonyx::test
