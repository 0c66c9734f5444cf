#include "backends/reference/ml/prediction.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backends/reference/memory_budget.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using ops::PostTransform;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// With `skips_zeros`, a score of 0 takes no part and stays 0.
void softmax(std::span<double> scores, bool skips_zeros) {
  const auto takes_part = [&](double score) { return !skips_zeros || score != 0; };
  double highest = -kInfinity, sum = 0;
  for (const double score : scores) {
    if (takes_part(score)) highest = std::max(highest, score);
  }
  for (double& score : scores) {
    if (takes_part(score)) sum += score = std::exp(score - highest);
  }
  if (sum == 0) return;
  for (double& score : scores) score /= sum;
}

/// The quantile of the standard normal distribution, by bisection.
double probit(double p) {
  if (std::isnan(p) || p < 0 || p > 1) return std::numeric_limits<double>::quiet_NaN();
  if (p > 0.5) return -probit(1 - p);
  if (p == 0) return -kInfinity;
  if (p == 0.5) return 0;
  double low = -40, high = 0;
  for (int step = 0; step < 64; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(-middle / std::numbers::sqrt2) / 2 < p ? low : high) = middle;
  }
  return high;
}

}  // namespace

void apply_transform(PostTransform transform, std::span<double> scores) {
  switch (transform) {
    case PostTransform::None: break;
    case PostTransform::Softmax: softmax(scores, /*skips_zeros=*/false); break;
    case PostTransform::SoftmaxZero: softmax(scores, /*skips_zeros=*/true); break;
    case PostTransform::Logistic:
      for (double& score : scores) score = 1 / (1 + std::exp(-score));
      break;
    case PostTransform::Probit:
      for (double& score : scores) score = probit(score);
      break;
  }
}

// The weights were rounded to float32, so finer differences between scores would break ties at random.
int64_t best_class(std::span<const double> scores) {
  const auto rounded = [](double score) { return static_cast<float>(score); };
  return std::ranges::max_element(scores, {}, rounded) - scores.begin();
}

int64_t longest_label(const ops::Prediction& prediction) {
  if (!prediction.labels || prediction.labels->type() != ElementType::String) return 0;
  return std::ssize(std::ranges::max(prediction.labels->data<std::string>(), {}, &std::string::size));
}

void store_prediction(const ops::Prediction& prediction, const KernelCall& call, int64_t row,
                      std::span<double> scores, std::optional<int64_t> chosen) {
  if (prediction.labels)
    copy_elements(*prediction.labels, chosen ? *chosen : best_class(scores), call.output(0), row, 1);
  apply_transform(prediction.transform, scores);
  narrow<double>(scores, call.output(prediction.labels ? 1 : 0), row * prediction.score_count);
}

void predict(const ops::Prediction& prediction, const KernelCall& call, int64_t cost, Scorer score) {
  const Tensor& x = call.input(0);
  Tensor& all_scores = call.output(prediction.labels ? 1 : 0);
  const int64_t width = x.shape().back();
  parallel_for(all_scores.shape()[0], grain_for(cost), [&](int64_t begin, int64_t end) {
    Tally memory(call.context());
    memory.add(byte_size(ElementType::Float64, Shape{width + prediction.score_count}));
    std::vector<double> features(width), scores(prediction.score_count);
    for (int64_t row = begin; row < end; ++row) {
      call.context().check_cancelled();
      widen<double>(x, row * width, features);
      std::ranges::fill(scores, 0);
      const std::optional<int64_t> chosen = score(features, scores);
      store_prediction(prediction, call, row, scores, chosen);
      if (prediction.labels) memory.add(character_count(call.output(0), row, 1));
    }
  });
}

}  // namespace sardonyx::reference
