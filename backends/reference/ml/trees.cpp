#include "backends/reference/ml/trees.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/ml/prediction.h"

namespace sardonyx::reference {
namespace {

using ops::Forest;
using Aggregate = ops::TreeEnsemble::Aggregate;

bool passes(const Forest::Node& branch, double value) {
  if (std::isnan(value)) return branch.nan_is_true;
  switch (branch.mode) {
    case Forest::Mode::AtMost: return value <= branch.threshold;
    case Forest::Mode::Below: return value < branch.threshold;
    case Forest::Mode::AtLeast: return value >= branch.threshold;
    case Forest::Mode::Above: return value > branch.threshold;
    case Forest::Mode::Equal: return value == branch.threshold;
    case Forest::Mode::Unequal: return value != branch.threshold;
    default: return std::ranges::binary_search(branch.members, value);
  }
}

const Forest::Node& find_leaf(const Forest& forest, int64_t root, std::span<const double> features) {
  const Forest::Node* node = &forest.nodes[root];
  while (node->mode != Forest::Mode::Leaf) {
    node = &forest.nodes[passes(*node, features[node->feature]) ? node->if_true : node->if_false];
  }
  return *node;
}

double combine(const ops::TreeEnsemble& op, double score, double weight) {
  switch (op.aggregate) {
    case Aggregate::Min: return std::min(score, weight);
    case Aggregate::Max: return std::max(score, weight);
    default: return score + weight;
  }
}

/// A target for which no leaf votes keeps its score of 0.
void gather_votes(const ops::TreeEnsemble& op, std::span<const double> features, std::span<double> scores) {
  std::vector<bool> has_vote(scores.size());
  for (const int64_t root : op.forest.roots) {
    for (const auto& [target, weight] : find_leaf(op.forest, root, features).votes) {
      scores[target] = has_vote[target] ? combine(op, scores[target], weight) : weight;
      has_vote[target] = true;
    }
  }
}

void tree_ensemble(const ops::TreeEnsemble& op, const KernelCall& call) {
  constexpr int64_t kCostPerTree = 32;
  const auto score = [&](std::span<const double> features, std::span<double> scores) {
    gather_votes(op, features, scores);
    finish_scores(op, scores);
    return std::nullopt;
  };
  predict(op.prediction, call, kCostPerTree * std::ssize(op.forest.roots), score);
}

}  // namespace

void finish_scores(const ops::TreeEnsemble& op, std::span<double> scores) {
  for (std::size_t target = 0; target < scores.size(); ++target) {
    if (op.aggregate == Aggregate::Average && scores[target] != 0) scores[target] /= op.forest.roots.size();
    if (!op.base_values.empty()) scores[target] += op.base_values[target % op.base_values.size()];
  }
  if (!op.single_score) return;
  // Rounding first keeps an even split of the trees a tie.
  scores[1] = static_cast<float>(scores[op.single_score->target]);
  scores[0] = op.single_score->is_probability ? 1 - scores[1] : -scores[1];
}

Family ml_trees_kernels() {
  return {
      {"ai.onnx.ml.TreeEnsemble", kernel<tree_ensemble>},
      {"ai.onnx.ml.TreeEnsembleClassifier", kernel<tree_ensemble>},
      {"ai.onnx.ml.TreeEnsembleRegressor", kernel<tree_ensemble>},
  };
}

}  // namespace sardonyx::reference
