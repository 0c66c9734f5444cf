#include "ops/ml/trees.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

using Aggregate = TreeEnsemble::Aggregate;

template <class Enum>
Enum parse_numbered(const NodeParser& node, std::string_view name, Enum fallback, Enum last) {
  const int64_t code = node.get(name, static_cast<int64_t>(fallback));
  if (code < 0 || code > static_cast<int64_t>(last)) {
    invalid_model("attribute \"{}\" is {}, but must be from 0 to {}", name, code, static_cast<int>(last));
  }
  return static_cast<Enum>(code);
}

/// Without the attribute, there are as many targets as the leaves vote for.
int64_t parse_target_count(const NodeParser& node, std::string_view targets) {
  int64_t highest = 0;
  for (const int64_t target : node.get<Ints>(targets, {})) highest = std::max(highest, target);
  return parse_positive(node, "n_targets", checked_add(highest, 1));
}

TreeEnsemble parse_tree_ensemble(NodeParser& node) {
  const int64_t targets = parse_target_count(node, "leaf_targetids");
  return {{parse_numbered(node, "post_transform", PostTransform::None, PostTransform::Probit), targets},
          parse_forest_by_position(node, targets),
          parse_numbered(node, "aggregate_function", Aggregate::Sum, Aggregate::Max)};
}

TreeEnsemble parse_by_id(const NodeParser& node, const Prediction& prediction,
                         const std::string& vote_prefix) {
  TreeEnsemble op{prediction, parse_forest_by_id(node, vote_prefix, prediction.score_count)};
  op.base_values = parse_numbers(node, "base_values", "base_values_as_tensor");
  if (op.base_values.size() > 1) require_length("base_values", op.base_values.size(), prediction.score_count);
  return op;
}

TreeEnsemble parse_regressor(NodeParser& node) {
  const Prediction prediction{parse_post_transform(node), parse_target_count(node, "target_ids")};
  TreeEnsemble op = parse_by_id(node, prediction, "target");
  using enum Aggregate;
  op.aggregate = node.choose<Aggregate>("aggregate_function",
                                        {{"SUM", Sum}, {"AVERAGE", Average}, {"MIN", Min}, {"MAX", Max}});
  return op;
}

/// The specification does not mention this form, but converters write every binary classifier in it. Forests
/// vote with shares of a probability, and boosted trees with margins of either sign.
std::optional<TreeEnsemble::SingleScore> find_single_score(const TreeEnsemble& op) {
  if (op.prediction.score_count != 2) return std::nullopt;
  const PostTransform transform = op.prediction.transform;
  std::optional<TreeEnsemble::SingleScore> found;
  for (const Forest::Node& node : op.forest.nodes) {
    for (const Forest::Vote& vote : node.votes) {
      if (!found)
        found = {vote.target, transform == PostTransform::None || transform == PostTransform::Probit};
      if (vote.target != found->target) return std::nullopt;
      if (vote.weight < 0) found->is_probability = false;
    }
  }
  return found;
}

TreeEnsemble parse_classifier(NodeParser& node) {
  const Tensor labels = parse_class_labels(node, "classlabels_int64s");
  TreeEnsemble op = parse_by_id(node, {parse_post_transform(node), labels.size(), labels}, "class");
  op.single_score = find_single_score(op);
  return op;
}

void infer_scores(const TreeEnsemble& op, ShapeContext& node, ElementType score_type) {
  if (const std::optional<Dim> features = infer_prediction(op.prediction, node, score_type)) {
    node.require_at_most(op.forest.feature_count, *features, "the input has every feature that a tree tests");
  }
}

void infer_tree_ensemble(const TreeEnsemble& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFloats);
  infer_scores(op, node, node.input(0).type());
}

void infer_float_scores(const TreeEnsemble& op, ShapeContext& node) {
  node.input(0).require_type(kFeatureTypes);
  infer_scores(op, node, ElementType::Float32);
}

}  // namespace

Family ml_trees_operators() {
  return {
      {"ai.onnx.ml.TreeEnsemble", {5}, inputs(1), outputs(1), parse_tree_ensemble, infer_tree_ensemble},
      {"ai.onnx.ml.TreeEnsembleClassifier",
       {1, 3, 5},
       inputs(1),
       outputs(2),
       parse_classifier,
       infer_float_scores},
      {"ai.onnx.ml.TreeEnsembleRegressor",
       {1, 3, 5},
       inputs(1),
       outputs(1),
       parse_regressor,
       infer_float_scores},
  };
}

}  // namespace sardonyx::ops
