#include "ops/linear_attention.h"

#include "ops/families.h"
#include "ops/nn_rules.h"

namespace sardonyx::ops {
namespace {

LinearAttention parse_linear_attention(NodeParser& node) {
  // The rule only says which of these inputs there are.
  const auto [gated, delta] =
      node.choose<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  if (node.has_input(LinearAttention::kDecay) != gated)
    invalid_model("decay goes with the gated rules, and no others");
  if (node.has_input(LinearAttention::kBeta) != delta)
    invalid_model("beta goes with the delta rules, and no others");
  return {parse_positive(node, "q_num_heads"), parse_positive(node, "kv_num_heads"),
          parse_nonzero(node, "scale")};
}

/// The input is [batch, length, one of two widths].
void infer_gate(ShapeContext& node, int index, const Dims& key, Dim narrow, Dim wide) {
  const Port gate = node.input(index);
  if (!gate) return;
  const Dim width = gate.with_rank(3)[2];
  gate.unify_shape({key[0], key[1], width});
  if (!may_equal(width, narrow) && !may_equal(width, wide)) {
    invalid_input("the last axis of input {} must be {} or {}, but is {}", index, to_string(narrow),
                  to_string(wide), to_string(width));
  }
}

void infer_linear_attention(const LinearAttention& op, ShapeContext& node) {
  const Port past = node.input(LinearAttention::kPastState), present = node.output(1);
  unify_types({node.input(0), node.input(1), node.input(2), node.input(LinearAttention::kDecay),
               node.input(LinearAttention::kBeta), node.output(0)},
              kFloats);
  unify_types({past ? past : node.input(0), present}, kFloats);
  const Dims key = node.input(1).with_rank(3);
  const Dim key_size = floor_div(key[2], op.key_heads),
            value_size = floor_div(node.input(2).with_rank(3)[2], op.key_heads);
  require_divisible(node, op.query_heads, op.key_heads, "the query heads divide among the key heads");
  node.input(0).unify_shape({key[0], key[1], key_size * op.query_heads});
  node.input(1).unify_shape({key[0], key[1], key_size * op.key_heads});
  node.input(2).unify_shape({key[0], key[1], value_size * op.key_heads});
  node.output(0).unify_shape({key[0], key[1], value_size * op.query_heads});
  for (const Port state : {past, present}) state.unify_shape({key[0], op.key_heads, key_size, value_size});
  infer_gate(node, LinearAttention::kDecay, key, op.key_heads, key[2]);
  infer_gate(node, LinearAttention::kBeta, key, 1, op.key_heads);
}

CausalConvWithState parse_causal_conv(NodeParser& node) {
  return {node.choose<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}})};
}

void infer_causal_conv(const CausalConvWithState&, ShapeContext& node) {
  const Port input = node.input(0), weights = node.input(1), bias = node.input(2);
  unify_like_input(node);
  unify_types({input, weights, bias, node.input(3), node.output(1)}, kFloats);
  const Dims x = input.with_rank(3);
  const Dim taps = weights.with_rank(3)[2];
  node.require_at_most(1, taps, "the kernel must not be empty");
  unify_sizes(node, weights, {x[1], 1, taps}, "the weights have one kernel per channel");
  unify_sizes(node, bias, {x[1]}, "the bias has one value per channel");
  for (const Port state : {node.input(3), node.output(1)}) {
    unify_sizes(node, state, {x[0], x[1], taps - 1}, "the state is one step shorter than the kernel");
  }
}

}  // namespace

Family linear_attention_operators() {
  return {
      {"LinearAttention", {27}, inputs(3, 6), outputs(1, 2), parse_linear_attention, infer_linear_attention},
      {"CausalConvWithState", {27}, inputs(2, 4), outputs(1, 2), parse_causal_conv, infer_causal_conv},
  };
}

}  // namespace sardonyx::ops
