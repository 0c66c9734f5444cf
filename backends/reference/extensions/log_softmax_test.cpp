#include "backends/reference/extensions/log_softmax.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace sardonyx::reference {
namespace {

std::vector<float> log_softmax(const std::vector<float>& logits) {
  std::vector<float> result(logits.size());
  write_log_softmax(logits, result);
  return result;
}

TEST(SearchLogSoftmax, IsAsNearAsFloatsCanBe) {
  std::mt19937 bits(1);
  for (int round = 0; round < 400; ++round) {
    std::vector<float> logits(round < 8 ? 50257 : 1 + round % 37);
    std::normal_distribution<float> logit(0, std::pow(10.0F, static_cast<float>(round % 4 - 1)));
    std::ranges::generate(logits, [&] { return logit(bits); });
    const double largest = std::ranges::max(logits);
    double sum = 0;
    for (const float x : logits) sum += std::exp(x - largest);
    const std::vector<float> result = log_softmax(logits);
    for (std::size_t i = 0; i < logits.size(); ++i) {
      const double expected = logits[i] - largest - std::log(sum);
      ASSERT_NEAR(result[i], expected, 2e-7 * (1 - expected)) << round;
    }
  }
}

TEST(SearchLogSoftmax, MaskedTokensCountForNothing) {
  EXPECT_EQ(log_softmax({-INFINITY, 5, -3e38F}), (std::vector<float>{-INFINITY, 0, -3e38F}));
}

TEST(SearchLogSoftmax, NanSpoilsEveryScore) {
  for (const std::vector<float>& logits : {std::vector<float>{NAN, 1, 2}, {1, 2, NAN}, {1, INFINITY}})
    EXPECT_TRUE(std::ranges::all_of(log_softmax(logits), [](float x) { return std::isnan(x); }));
}

}  // namespace
}  // namespace sardonyx::reference
