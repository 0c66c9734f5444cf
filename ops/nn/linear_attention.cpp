#include "ops/nn/linear_attention.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

LinearAttention parse_linear_attention(NodeParser& node) {
  check_update_rule(node, LinearAttention::kDecay, LinearAttention::kBeta);
  node.accept_without_effect({"chunk_size"});
  if (node.version() < 29) node.refuse_output(LinearAttention::kTrajectory, "states");
  const int64_t query_heads = parse_positive(node, "q_num_heads"),
                key_heads = parse_positive(node, "kv_num_heads");
  const auto value_heads = node.get<int64_t>("v_num_heads", 0);
  if (value_heads < 0) invalid_model("v_num_heads cannot be negative, but is {}", value_heads);
  if (value_heads > 0 && query_heads != key_heads)
    invalid_model("with v_num_heads, q_num_heads must equal kv_num_heads");
  if (query_heads % key_heads != 0) invalid_model("the query heads must divide among the key heads");
  return {query_heads, key_heads, value_heads > 0 ? value_heads : key_heads, parse_nonzero(node, "scale")};
}

Dim head_size(ShapeContext& node, Port operand, int64_t heads) {
  const Dim width = operand.with_rank(3)[2];
  require_divisible(node, width, heads, "the last axis divides among the heads");
  node.require_at_most(1, width, "a head must not be empty");
  return floor_div(width, heads);
}

/// The gate is [batch, length, one of two widths].
void infer_gate(Port gate, std::string_view name, const Dims& query, Dim narrow, Dim wide) {
  if (!gate) return;
  const Dim width = gate.with_rank(3)[2];
  gate.unify_shape({query[0], query[1], width});
  if (!may_equal(width, narrow) && !may_equal(width, wide)) {
    invalid_input("the last axis of {} must be {} or {}, but is {}", name, to_string(narrow), to_string(wide),
                  to_string(width));
  }
}

Dims with_window(int64_t window, Dims state) {
  if (window > 0) state.insert(state.begin(), window);
  return state;
}

}  // namespace

void check_update_rule(const NodeParser& node, int decay, int beta) {
  const auto [is_gated, is_delta] =
      node.choose<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  if (node.has_input(decay) != is_gated) invalid_model("decay goes with the gated rules, and no others");
  if (node.has_input(beta) != is_delta) invalid_model("beta goes with the delta rules, and no others");
}

void infer_linear_attention(const LinearAttention& op, ShapeContext& node) {
  const Port query = node.input(0), key = node.input(1), value = node.input(2);
  const Port decay = node.input(LinearAttention::kDecay), beta = node.input(LinearAttention::kBeta);
  const Port past = node.input(LinearAttention::kPastState),
             present = node.output(LinearAttention::kPresentState),
             trajectory = node.output(LinearAttention::kTrajectory);
  unify_types({query, key, value, decay, beta, node.output(0)}, kFloats);
  unify_types({past ? past : query, present, trajectory}, kFloats);

  const Dims q = query.with_rank(3);
  const Dim key_size = head_size(node, query, op.query_heads),
            value_size = head_size(node, value, op.value_heads);
  const Dim key_heads = op.key_heads ? *op.key_heads : floor_div(key.with_rank(3)[2], key_size);
  node.require_at_most(1, key_heads, "there must be a head of keys");
  node.unify(floor_mod(op.value_heads, key_heads), 0, "the value heads divide among the key heads");
  unify_sizes(node, key, {q[0], q[1], key_heads * key_size}, "each query has a key, of the same head size");
  unify_sizes(node, value, {q[0], q[1], value_size * op.value_heads}, "each query has a value");
  infer_gate(decay, "decay", q, op.value_heads, key_size * op.value_heads);
  infer_gate(beta, "beta", q, 1, op.value_heads);
  node.output(0).unify_shape({q[0], q[1], value_size * std::max(op.query_heads, op.value_heads)});
  for (const Port state : {past, present}) {
    unify_sizes(node, state, with_window(op.window, {q[0], op.value_heads, key_size, value_size}),
                "the state has a matrix for each head of values");
  }
  trajectory.unify_shape({q[0], q[1], op.value_heads, key_size, value_size});
}

CausalConvWithState parse_causal_conv(NodeParser& node) {
  return {node.choose<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}}),
          parse_positive(node, "dilation", 1)};
}

void infer_causal_conv(const CausalConvWithState& op, ShapeContext& node) {
  const Port input = node.input(0), weights = node.input(1), bias = node.input(2);
  unify_like_input(node);
  unify_types({input, weights, bias, node.input(3), node.output(1)}, kFloats);
  std::optional<Dims> shape = op.channels_last ? shape_of_at_least(input, 3) : input.with_rank(3);
  if (!shape) return;
  const Dim channels = op.channels_last ? product(std::span(*shape).subspan(2)) : (*shape)[1];
  const Dim taps = weights.with_rank(3)[2];
  node.require_at_most(1, taps, "the kernel must not be empty");
  unify_sizes(node, weights, {channels, 1, taps}, "the weights have one kernel per channel");
  unify_sizes(node, bias, {channels}, "the bias has one value per channel");
  (*shape)[op.channels_last ? 1 : 2] = (taps - 1) * op.dilation;
  for (const Port state : {node.input(3), node.output(1)}) {
    unify_sizes(node, state, with_window(op.window, *shape),
                "the state is one step shorter than the dilated kernel");
  }
}

Family linear_attention_operators() {
  return {
      {"CausalConvWithState", {27, 29}, inputs(2, 4), outputs(1, 2), parse_causal_conv, infer_causal_conv},
      {"LinearAttention",
       {27, 29},
       inputs(3, 6),
       outputs(1, 3),
       parse_linear_attention,
       infer_linear_attention},
  };
}

}  // namespace sardonyx::ops
