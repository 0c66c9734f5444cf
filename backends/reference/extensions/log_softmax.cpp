#include "backends/reference/extensions/log_softmax.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "backends/reference/math/interleaved_sum.h"

namespace sardonyx::reference {
namespace {

/// Its exponential is the last that is a normal float, and is lost in a sum of at least 1.
constexpr float kLowestExponent = -87;

/// As 2^n * e^r, with a Taylor series for the small r. A loop of these vectorises, where one of std::exp does
/// not. The relative error grows only as the result becomes too small to count in a sum.
float exp_of_nonpositive(float x) {
  // Adding this rounds to an integer, which is then the low bits of the sum.
  constexpr float kRounder = 0x1.8p23F;
  const float rounded = x * std::numbers::log2e_v<float> + kRounder;
  const float r = x - (rounded - kRounder) * std::numbers::ln2_v<float>;
  float series = 1.0F / 5040;
  for (const float factorial : {720.0F, 120.0F, 24.0F, 6.0F, 2.0F, 1.0F, 1.0F})
    series = series * r + 1 / factorial;
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(rounded) + 127) << 23);
}

}  // namespace

void write_log_softmax(std::span<const float> logits, std::span<float> to) {
  const float largest =
      std::reduce(logits.begin(), logits.end(), logits[0], [](float a, float b) { return a > b ? a : b; });
  std::ranges::transform(logits, to.begin(),
                         [=](float logit) { return std::max(logit - largest, kLowestExponent); });
  std::ranges::transform(to, to.begin(), exp_of_nonpositive);
  const auto log_sum =
      static_cast<float>(std::log(interleaved_sum(std::ssize(to), [&](int64_t i) { return double{to[i]}; })));
  std::ranges::transform(logits, to.begin(), [=](float logit) { return logit - largest - log_sum; });
}

}  // namespace sardonyx::reference
