#include "ops/ml/linear.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/reference/families.h"
#include "backends/reference/ml/prediction.h"

namespace sardonyx::reference {
namespace {

using ops::Doubles;
using Row = std::span<const double>;

double dot(Row a, Row b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

Row row_of(const Doubles& matrix, int64_t row, int64_t width) {
  return Row(matrix).subspan(row * width, width);
}

void linear_model(const ops::LinearModel& op, const KernelCall& call) {
  predict(op.prediction, call, std::ssize(op.weights), [&](Row features, std::span<double> scores) {
    for (int64_t i = 0; i < std::ssize(op.intercepts); ++i) {
      scores[i] = dot(features, row_of(op.weights, i, op.feature_count)) + op.intercepts[i];
    }
    if (op.intercepts.size() < scores.size()) spread_margin(scores[0], scores);
    return std::nullopt;
  });
}

double squared_distance(Row a, Row b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

double similarity(const ops::SupportVectors& vectors, Row a, Row b) {
  using enum ops::SupportVectors::Kernel;
  switch (vectors.kernel) {
    case Polynomial: return std::pow(vectors.gamma * dot(a, b) + vectors.offset, vectors.degree);
    case Radial: return std::exp(-vectors.gamma * squared_distance(a, b));
    case Sigmoid: return std::tanh(vectors.gamma * dot(a, b) + vectors.offset);
    default: return dot(a, b);
  }
}

Doubles similarities(const ops::SupportVectors& vectors, Row features) {
  Doubles result(vectors.count);
  for (int64_t i = 0; i < vectors.count; ++i) {
    result[i] = similarity(vectors, features, row_of(vectors.rows, i, vectors.feature_count));
  }
  return result;
}

void svm_regressor(const ops::SvmRegressor& op, const KernelCall& call) {
  predict(op.prediction, call, std::ssize(op.vectors.rows), [&](Row features, std::span<double> scores) {
    scores[0] = dot(op.coefficients, similarities(op.vectors, features)) + op.intercept;
    if (op.one_class) scores[0] = scores[0] > 0 ? 1 : -1;
    return std::nullopt;
  });
}

struct Decision {
  int64_t first;
  int64_t second;
  double value;
};

std::vector<Decision> decide_pairs(const ops::PairwiseSvm& svm, Row features) {
  const Doubles similar = similarities(svm.vectors, features);
  const auto support = [&](int64_t own, int64_t rival) {
    const int64_t start = svm.class_starts[own], count = svm.class_starts[own + 1] - start;
    const Row weights = row_of(svm.coefficients, rival < own ? rival : rival - 1, svm.vectors.count);
    return dot(weights.subspan(start, count), Row(similar).subspan(start, count));
  };
  const int64_t classes = std::ssize(svm.class_starts) - 1;
  std::vector<Decision> decisions;
  for (int64_t a = 0; a < classes; ++a) {
    for (int64_t b = a + 1; b < classes; ++b) {
      decisions.push_back({a, b, support(a, b) + support(b, a) + svm.intercepts[decisions.size()]});
    }
  }
  return decisions;
}

int64_t most_voted(const std::vector<Decision>& decisions, int64_t classes) {
  Ints votes(classes);
  for (const auto& [first, second, value] : decisions) ++votes[value > 0 ? first : second];
  return std::ranges::max_element(votes) - votes.begin();
}

/// The matrix Q for which p'Qp measures how far class probabilities p are from the odds within each pair.
Doubles disagreement_matrix(const ops::PairwiseSvm& svm, const std::vector<Decision>& decisions,
                            int64_t classes) {
  constexpr double kLeast = 1e-7;
  Doubles q(classes * classes);
  for (std::size_t pair = 0; pair < decisions.size(); ++pair) {
    const auto& [a, b, value] = decisions[pair];
    const double odds_against = std::exp(svm.sigmoid_slopes[pair] * value + svm.sigmoid_offsets[pair]);
    const double a_wins = std::clamp(1 / (1 + odds_against), kLeast, 1 - kLeast), b_wins = 1 - a_wins;
    q[a * classes + a] += b_wins * b_wins;
    q[b * classes + b] += a_wins * a_wins;
    q[a * classes + b] = q[b * classes + a] = -a_wins * b_wins;
  }
  return q;
}

/// Minimises p'Qp over probabilities, one coordinate at a time (Wu, Lin and Weng, 2004, method 2). It stops
/// where LIBSVM does, a little short of the minimum, so as to give the probabilities of the trained model.
void couple_probabilities(const Doubles& q, std::span<double> p) {
  const int64_t classes = std::ssize(p);
  const double tolerance = 0.005 / classes;
  std::ranges::fill(p, 1.0 / classes);
  Doubles slopes(classes);
  for (int64_t i = 0; i < classes; ++i) slopes[i] = dot(row_of(q, i, classes), p);

  for (int64_t sweep = 0; sweep < std::max<int64_t>(100, classes); ++sweep) {
    const double mean = dot(p, slopes);
    if (std::ranges::all_of(slopes, [&](double slope) { return std::abs(slope - mean) < tolerance; })) return;
    for (int64_t i = 0; i < classes; ++i) {
      const double step = (dot(p, slopes) - slopes[i]) / q[i * classes + i];
      p[i] += step;
      for (int64_t j = 0; j < classes; ++j) {
        p[j] /= 1 + step;
        slopes[j] = (slopes[j] + step * q[i * classes + j]) / (1 + step);
      }
    }
  }
}

void svm_classifier(const ops::SvmClassifier& op, const KernelCall& call) {
  if (const auto* linear = std::get_if<ops::LinearModel>(&op.model)) return linear_model(*linear, call);
  const auto& svm = std::get<ops::PairwiseSvm>(op.model);
  const int64_t classes = op.prediction.labels->size();
  predict(op.prediction, call, std::ssize(svm.vectors.rows), [&](Row features, std::span<double> scores) {
    const std::vector<Decision> decisions = decide_pairs(svm, features);
    if (!svm.sigmoid_slopes.empty()) {
      couple_probabilities(disagreement_matrix(svm, decisions, classes), scores);
    } else if (classes == 2) {
      spread_margin(decisions.front().value, scores);
    } else {
      std::ranges::transform(decisions, scores.begin(), &Decision::value);
    }
    return most_voted(decisions, classes);
  });
}

}  // namespace

Family ml_linear_kernels() {
  return {
      {"ai.onnx.ml.LinearClassifier", kernel<linear_model>},
      {"ai.onnx.ml.LinearRegressor", kernel<linear_model>},
      {"ai.onnx.ml.SVMClassifier", kernel<svm_classifier>},
      {"ai.onnx.ml.SVMRegressor", kernel<svm_regressor>},
  };
}

}  // namespace sardonyx::reference
