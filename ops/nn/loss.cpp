#include "ops/nn/loss.h"

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

Loss parse_loss(NodeParser& node) {
  using enum Loss::Reduction;
  return {node.choose<Loss::Reduction>("reduction", {{"mean", Mean}, {"sum", Sum}, {"none", None}}),
          node.find<int64_t>("ignore_index")};
}

// The scores are [batch, classes, more...], and the targets [batch, more...].
void infer_loss(const Loss& op, ShapeContext& node) {
  const Port scores = node.input(0), targets = node.input(1), weights = node.input(2), loss = node.output(0);
  unify_types({scores, weights, loss, node.output(1)}, kFloats);
  targets.require_type(kIndices);
  node.output(1).unify_shape(scores);
  if (op.reduction == Loss::Reduction::None) {
    loss.unify_shape(targets);
  } else {
    loss.with_rank(0);
  }
  if (const std::optional<int> rank = targets.rank()) scores.with_rank(*rank + 1);
  std::optional<Dims> shape = shape_of_at_least(scores, 2);
  if (!shape) return;
  unify_sizes(node, weights, {(*shape)[1]}, "the weights have one value per class");
  shape->erase(shape->begin() + 1);
  unify_sizes(node, targets, *shape, "there is one target for each set of scores");
}

}  // namespace

Family loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss", {12, 13, 22}, inputs(2, 3), outputs(1), parse_loss, infer_loss},
      {"SoftmaxCrossEntropyLoss", {12, 13}, inputs(2, 3), outputs(1, 2), parse_loss, infer_loss},
  };
}

}  // namespace sardonyx::ops
