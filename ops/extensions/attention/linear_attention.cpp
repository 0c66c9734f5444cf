#include "ops/extensions/attention/linear_attention.h"

#include <algorithm>
#include <cmath>

#include "ops/extensions/attention/packed_batch.h"
#include "ops/extensions/families.h"

namespace sardonyx::ops {
namespace {

void require_default(const NodeParser& node, std::string_view name, int64_t fallback) {
  const auto value = node.get<int64_t>(name, fallback);
  if (value != fallback) unsupported("{} is {}, but only {} is supported", name, value, fallback);
}

// kv_num_heads counts the values' heads. Qwen3.5 has fewer heads of keys than that, and fewer of queries.
LinearAttention parse_linear_attention(NodeParser& node) {
  check_update_rule(node, LinearAttention::kDecay, LinearAttention::kBeta);
  node.accept_without_effect({"chunk_size"});
  const int64_t query_heads = parse_positive(node, "q_num_heads"),
                value_heads = parse_positive(node, "kv_num_heads");
  if (std::max(query_heads, value_heads) % std::min(query_heads, value_heads) != 0)
    invalid_model("one of q_num_heads and kv_num_heads must be a multiple of the other");
  return {query_heads, std::nullopt, value_heads, parse_nonzero(node, "scale"),
          parse_state_count(node, "state_window")};
}

CausalConvWithState parse_extended_conv(NodeParser& node) {
  require_default(node, "ndim", 1);
  require_default(node, "state_channels_last", -1);
  for (const char* name : {"input_channels", "input_channel_offset", "state_length", "state_update_capacity"})
    require_default(node, name, 0);
  node.refuse_output(2, "state_update");
  CausalConvWithState op = parse_causal_conv(node);
  op.channels_last = node.flag("channels_last");
  op.window = parse_state_count(node, "state_window");
  return op;
}

VarlenCausalConv parse_varlen_conv(NodeParser& node) {
  node.refuse_input(6, "kernel_delta");
  node.refuse_input(7, "previous_mask");
  require_default(node, "delta_offset", 0);
  require_default(node, "group_size", 1);
  if (!node.has_input(VarlenCausalConv::kPastState)) invalid_model("needs initial_state");
  return {parse_causal_conv(node), parse_capture_capacity(node, VarlenCausalConv::kCaptureCount)};
}

void infer_varlen_conv(const VarlenCausalConv& op, ShapeContext& node) {
  const Port input = node.input(0), weights = node.input(1), bias = node.input(VarlenCausalConv::kBias);
  const Port past = node.input(VarlenCausalConv::kPastState),
             present = node.output(VarlenCausalConv::kPresentState),
             update = node.output(VarlenCausalConv::kStateUpdate);
  unify_like_input(node);
  unify_types({input, weights, bias, past, present, update}, kFloats);
  const Dim batch = infer_packed_batch(node, node.input(VarlenCausalConv::kCumulativeLengths));
  const Dim channels = input.with_rank(2)[1], taps = weights.with_rank(3)[2];
  node.require_at_most(1, taps, "the kernel must not be empty");
  unify_sizes(node, weights, {channels, 1, taps}, "the weights have one kernel per channel");
  unify_sizes(node, bias, {channels}, "the bias has one value per channel");
  for (const Port state : {past, present}) {
    unify_sizes(node, state, {batch, channels, (taps - 1) * op.conv.dilation},
                "each sequence has a state, one step shorter than the dilated kernel");
  }
  infer_capture_count(node, node.input(VarlenCausalConv::kCaptureCount), batch);
  update.unify_shape({batch, op.capture_capacity, channels});
}

GatedDeltaNet parse_gated_delta_net(NodeParser& node) {
  using enum GatedDeltaNet::DecayActivation;
  check_update_rule(node, GatedDeltaNet::kDecay, GatedDeltaNet::kBeta);
  node.accept_without_effect({"chunk_size"});
  const GatedDeltaNet op{
      .decay_activation =
          node.choose<GatedDeltaNet::DecayActivation>("gate_activation", {{"none", None},
                                                                          {"softplus", Softplus},
                                                                          {"qwen", Softplus},
                                                                          {"sigmoid", Sigmoid},
                                                                          {"kda", Sigmoid}}),
      .lowest_decay = node.get<float>("gate_lower_bound", -5),
      .sigmoid_beta = node.choose<bool>("beta_activation", {{"none", false}, {"sigmoid", true}}),
      .normalizes = node.flag("qk_l2_norm"),
      .scale = parse_nonzero(node, "scale"),
      .capture_capacity = parse_capture_capacity(node, GatedDeltaNet::kCaptureCount),
  };
  if (!std::isfinite(op.lowest_decay) || op.lowest_decay >= 0)
    invalid_model("gate_lower_bound must be finite and negative, but is {}", op.lowest_decay);
  for (const int parameter : {GatedDeltaNet::kLogRate, GatedDeltaNet::kDecayBias}) {
    if (node.has_input(parameter) != (op.decay_activation != None))
      invalid_model("a_log, dt_bias and a gate_activation must be given together");
  }
  if (node.has_input(1) != node.has_input(2)) invalid_model("key and value must be given together");
  if (!node.has_input(1) && !node.has_input(GatedDeltaNet::kPastState))
    invalid_model("packed queries, keys and values need initial_state, for the sizes of their heads");
  return op;
}

struct DeltaNetDims {
  /// [tokens] or [batch, length].
  Dims tokens;
  Dim key_heads, key_size, value_heads, value_size;

  Dims per_token(std::initializer_list<Dim> sizes) const {
    Dims shape = tokens;
    for (const Dim size : sizes) shape.push_back(size);
    return shape;
  }
};

DeltaNetDims infer_separate_heads(ShapeContext& node, const Dims& query) {
  if (query.size() != 3 && query.size() != 4)
    invalid_input("the query must have rank 3 or 4, but has rank {}", query.size());
  const Dims value = node.input(2).with_rank(std::ssize(query));
  const DeltaNetDims dims{Dims(query.begin(), query.end() - 2), query.end()[-2], query.back(),
                          value.end()[-2], value.back()};
  unify_sizes(node, node.input(1), query, "queries and keys have one shape");
  unify_sizes(node, node.input(2), dims.per_token({dims.value_heads, dims.value_size}),
              "each query has a value");
  return dims;
}

DeltaNetDims infer_packed_heads(ShapeContext& node, const Dims& packed) {
  if (packed.size() != 2 && packed.size() != 3)
    invalid_input("the packed input must have rank 2 or 3, but has rank {}", packed.size());
  const Dims state = node.input(GatedDeltaNet::kPastState).with_rank(4);
  node.require_at_most(1, state[3], "a head must not be empty");
  const Dim queries_and_keys = packed.back() - state[1] * state[2];
  node.unify(floor_mod(queries_and_keys, 2 * state[3]), 0,
             "the packed input holds whole heads of queries, keys and values");
  return {Dims(packed.begin(), packed.end() - 1), floor_div(queries_and_keys, 2 * state[3]), state[3],
          state[1], state[2]};
}

Dim infer_delta_net_batch(ShapeContext& node, const Dims& tokens) {
  const Port lengths = node.input(GatedDeltaNet::kCumulativeLengths),
             past = node.input(GatedDeltaNet::kPastState);
  if (lengths && tokens.size() > 1) invalid_input("with cu_seqlens the tokens lie along one axis");
  if (lengths) return infer_packed_batch(node, lengths);
  if (tokens.size() > 1) return tokens[0];
  if (!past) invalid_input("needs cu_seqlens or initial_state, for the number of sequences");
  const Dim batch = past.with_rank(4)[0];
  node.require_at_most(1, batch, "there must be a sequence");
  node.unify(floor_mod(tokens[0], batch), 0, "without cu_seqlens the sequences have one length");
  return batch;
}

/// How many decays a token has, once that is known.
std::optional<Dim> infer_decay(ShapeContext& node, const DeltaNetDims& dims) {
  const Port decay = node.input(GatedDeltaNet::kDecay), bias = node.input(GatedDeltaNet::kDecayBias);
  if (decay && !decay.rank()) return std::nullopt;
  const bool per_element = decay && *decay.rank() > std::ssize(dims.tokens) + 1;
  const Dim per_head = per_element ? dims.key_size : 1, width = dims.value_heads * per_head;
  unify_sizes(node, decay,
              per_element ? dims.per_token({dims.value_heads, per_head}) : dims.per_token({width}),
              "decay has a number for each head of values, or for each element of its key");
  unify_sizes(node, node.input(GatedDeltaNet::kLogRate), {dims.value_heads},
              "a_log has a number for each head of values");
  if (bias.rank() == 2) {
    unify_sizes(node, bias, {dims.value_heads, per_head}, "dt_bias has a number for each decay");
  } else if (bias.rank()) {
    const Dim count = bias.with_rank(1)[0];
    if (!may_equal(count, dims.value_heads))
      node.unify(count, width, "dt_bias has a number for each head of values, or for each decay");
  }
  return width;
}

void infer_gated_delta_net(const GatedDeltaNet& op, ShapeContext& node) {
  const Port query = node.input(0), beta = node.input(GatedDeltaNet::kBeta),
             active = node.input(GatedDeltaNet::kCaptureActive);
  const Port past = node.input(GatedDeltaNet::kPastState),
             present = node.output(GatedDeltaNet::kPresentState),
             update = node.output(GatedDeltaNet::kStateUpdate);
  unify_types({query, node.input(1), node.input(2), node.output(0)}, kFloats);
  for (const Port gate : {node.input(GatedDeltaNet::kDecay), beta}) gate.require_type(kFloats);
  for (const Port port :
       {past, present, update, node.input(GatedDeltaNet::kLogRate), node.input(GatedDeltaNet::kDecayBias)})
    port.unify_type(ElementType::Float32);
  active.unify_type(ElementType::Int32);
  require_single(node, active, "state_update_active is one number");
  const std::optional<Dims> shape = query.shape();
  if (!shape) return;

  const DeltaNetDims dims =
      node.input(1) ? infer_separate_heads(node, *shape) : infer_packed_heads(node, *shape);
  for (const Dim size : {dims.key_heads, dims.key_size, dims.value_heads, dims.value_size})
    node.require_at_most(1, size, "there must be heads, and they must not be empty");
  node.unify(floor_mod(dims.value_heads, dims.key_heads), 0, "the value heads divide among the key heads");
  unify_sizes(node, beta, dims.per_token({dims.value_heads}), "beta has a number for each head of values");
  node.output(0).unify_shape(dims.per_token({dims.value_heads, dims.value_size}));

  const Dim batch = infer_delta_net_batch(node, dims.tokens);
  for (const Port state : {past, present}) {
    unify_sizes(node, state, {batch, dims.value_heads, dims.value_size, dims.key_size},
                "the state is [batch, value heads, value size, key size]");
  }
  infer_capture_count(node, node.input(GatedDeltaNet::kCaptureCount), batch);
  if (const std::optional<Dim> decays = infer_decay(node, dims)) {
    const Dim factors = *decays + dims.key_heads * dims.key_size + dims.value_heads * dims.value_size;
    update.unify_shape({batch, factors * op.capture_capacity});
  }
}

}  // namespace

Family linear_attention_extensions() {
  return {
      {"com.microsoft.CausalConvWithState",
       {1},
       inputs(2, 4),
       outputs(1, 3),
       parse_extended_conv,
       infer_causal_conv},
      {"com.microsoft.LinearAttention",
       {1},
       inputs(3, 6),
       outputs(1, 2),
       parse_linear_attention,
       infer_linear_attention},
      {GatedDeltaNet::kName, {1}, inputs(1, 11), outputs(1, 3), parse_gated_delta_net, infer_gated_delta_net},
      {VarlenCausalConv::kName, {1}, inputs(3, 8), outputs(1, 3), parse_varlen_conv, infer_varlen_conv},
  };
}

}  // namespace sardonyx::ops
