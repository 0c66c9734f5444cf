#include "ops/math/activation.h"

#include "ops/families.h"
#include "ops/math/elementwise.h"

namespace sardonyx::ops {
namespace {

Activation parse_alpha(NodeParser& node) { return {node.get("alpha", 1.0F)}; }
Activation parse_leaky_relu(NodeParser& node) { return {node.get("alpha", 0.01F)}; }
Activation parse_hard_sigmoid(NodeParser& node) { return {node.get("alpha", 0.2F), node.get("beta", 0.5F)}; }
Activation parse_shrink(NodeParser& node) { return {node.get("lambd", 0.5F), node.get("bias", 0.0F)}; }

Activation parse_selu(NodeParser& node) {
  const Activation defaults =
      node.version() == 1 ? Activation{1.6732F, 1.0507F} : Activation{1.67326319F, 1.05070102F};
  return {node.get("alpha", defaults.alpha), node.get("gamma", defaults.beta)};
}

Gelu parse_gelu(NodeParser& node) {
  return {node.choose<bool>("approximate", {{"none", false}, {"tanh", true}})};
}

void infer_activation(const Activation&, ShapeContext& node) { unify_unary(node, kFloats); }
void infer_shrink(const Activation&, ShapeContext& node) { unify_unary(node, kNumbers); }
void infer_gelu(const Gelu&, ShapeContext& node) { unify_unary(node, kFloats); }

void unify_gated(ShapeContext& node) {
  unify_unary(node, kFloats);
  node.input(1).unify_type(node.input(0));
  node.input(1).unify_shape(node.input(0));
}

void infer_swiglu(const Activation&, ShapeContext& node) { unify_gated(node); }
void infer_geglu(const Gelu&, ShapeContext& node) { unify_gated(node); }

}  // namespace

Family activation_operators() {
  return {
      {"Relu", {1, 6, 13, 14}, inputs(1), outputs(1), infer_unary<kSignedNumbers>},
      {"Sigmoid", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Tanh", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"HardSwish", {14, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Mish", {18, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Softplus", {1, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Softsign", {1, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"LeakyRelu", {1, 6, 16}, inputs(1), outputs(1), parse_leaky_relu, infer_activation},
      {"Elu", {1, 6, 22}, inputs(1), outputs(1), parse_alpha, infer_activation},
      {"Celu", {12, 28}, inputs(1), outputs(1), parse_alpha, infer_activation},
      {"Selu", {1, 6, 22}, inputs(1), outputs(1), parse_selu, infer_activation},
      {"HardSigmoid", {1, 6, 22}, inputs(1), outputs(1), parse_hard_sigmoid, infer_activation},
      {"Swish", {24}, inputs(1), outputs(1), parse_alpha, infer_activation},
      {"ThresholdedRelu", {1, 10, 22}, inputs(1), outputs(1), parse_alpha, infer_activation},
      {"Shrink", {9}, inputs(1), outputs(1), parse_shrink, infer_shrink},
      {"Gelu", {20}, inputs(1), outputs(1), parse_gelu, infer_gelu},
      {"GeGLU", {29}, inputs(2), outputs(1), parse_gelu, infer_geglu},
      {"SwiGLU", {28}, inputs(2), outputs(1), parse_alpha, infer_swiglu},
  };
}

}  // namespace sardonyx::ops
