#include "ops/training/training.h"

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kWeightTypes{ElementType::Float32, ElementType::Float64};

void require_groups(const NodeParser& node, int states) {
  const int weights = node.output_count() / (1 + states);
  if (node.output_count() != weights * (1 + states) || node.input_count() != 2 + weights * (2 + states)) {
    invalid_model("for n weights it needs 2 + {}n inputs and {}n outputs, but has {} and {}", 2 + states,
                  1 + states, node.input_count(), node.output_count());
  }
}

Adagrad parse_adagrad(NodeParser& node) {
  require_groups(node, Adagrad::kStates);
  return {node.get("norm_coefficient", 0.0F), node.get("decay_factor", 0.0F), node.get("epsilon", 1e-6F)};
}

Adam parse_adam(NodeParser& node) {
  require_groups(node, Adam::kStates);
  return {node.get("norm_coefficient", 0.0F), node.get("norm_coefficient_post", 0.0F),
          node.get("alpha", 0.9F), node.get("beta", 0.999F), node.get("epsilon", 1e-6F)};
}

Momentum parse_momentum(NodeParser& node) {
  require_groups(node, Momentum::kStates);
  return {node.require<float>("norm_coefficient"), node.require<float>("alpha"), node.require<float>("beta"),
          node.choose<bool>("mode", {{"standard", false}, {"nesterov", true}})};
}

/// A weight, its gradient and its states broadcast together to the shape of its results.
void infer_update(ShapeContext& node, int weight, int weights) {
  std::vector<Port> operands;
  for (int i = 2 + weight; i < node.input_count(); i += weights) {
    operands.push_back(node.input(i));
    operands.back().require_type(kWeightTypes);
  }
  for (int group = 0; group + 1 < std::ssize(operands); ++group) {
    const Port result = node.output(weight + group * weights);
    if (!result) continue;
    result.unify_type(operands[group == 0 ? 0 : group + 1]);
    node.unify_broadcast(result, operands);
  }
}

template <class Optimizer>
void infer_optimizer(const Optimizer&, ShapeContext& node) {
  node.input(0).require_type(kWeightTypes);
  node.input(1).unify_type(ElementType::Int64);
  require_single(node, node.input(0), "the learning rate is one number");
  require_single(node, node.input(1), "the update count is one number");
  const int weights = node.output_count() / (1 + Optimizer::kStates);
  for (int weight = 0; weight < weights; ++weight) infer_update(node, weight, weights);
}

Gradient parse_gradient(NodeParser& node) {
  Gradient op{node.require<Strings>("xs"), node.require<std::string>("y")};
  if (node.output_count() > std::ssize(op.variables)) {
    invalid_model("has {} outputs, but \"xs\" names {} values", node.output_count(), op.variables.size());
  }
  for (const std::string& name : node.get<Strings>("zs", {})) op.variables.push_back(name);
  if (node.input_count() != std::ssize(op.variables)) {
    invalid_model(R"(has {} inputs, but "xs" and "zs" name {} values)", node.input_count(),
                  op.variables.size());
  }
  return op;
}

void infer_gradient(const Gradient&, ShapeContext& node) {
  for (int i = 0; i < node.output_count(); ++i) {
    node.output(i).unify_type(node.input(i));
    node.output(i).unify_shape(node.input(i));
  }
}

}  // namespace

Family training_operators() {
  constexpr Arity kInputs = inputs(3, kVariadic), kOutputs = outputs(1, kVariadic);
  return {
      {"ai.onnx.preview.training.Adagrad", {1}, kInputs, kOutputs, parse_adagrad, infer_optimizer<Adagrad>},
      {"ai.onnx.preview.training.Adam", {1}, kInputs, kOutputs, parse_adam, infer_optimizer<Adam>},
      {"ai.onnx.preview.training.Momentum",
       {1},
       kInputs,
       kOutputs,
       parse_momentum,
       infer_optimizer<Momentum>},
      {Gradient::kName, {1}, inputs(1, kVariadic), outputs(0, kVariadic), parse_gradient, infer_gradient},
  };
}

}  // namespace sardonyx::ops
