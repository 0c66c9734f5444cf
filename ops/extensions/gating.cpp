// These are no formulas, because their operands must not broadcast and some prescribe where to round.
#include "ops/extensions/gating.h"

#include "ops/extensions/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

float parse_epsilon(const NodeParser& node) { return node.get<float>("epsilon", 1e-5F); }

void infer_linear_attention_gate(ShapeContext& node) {
  const Port a = node.input(0), b = node.input(3), beta = node.output(1);
  if (beta && !b) invalid_model("the output beta needs the input b");
  unify_like_input(node);
  unify_types({a, b, beta}, kFloats);
  const std::optional<Dims> shape = shape_of_at_least(a, 1);
  if (!shape) return;
  for (const Port port : {b, beta}) unify_sizes(node, port, *shape, "a and b have one shape");
  for (const Port parameter : {node.input(1), node.input(2)}) {
    parameter.unify_type(ElementType::Float32);
    unify_sizes(node, parameter, {shape->back()}, "dt_bias and decay_scale have a number for each head");
  }
}

GatedRMSNorm parse_gated_norm(NodeParser& node) {
  return {parse_epsilon(node),
          node.choose<bool>("activation", {{"silu", true}, {"swish", true}, {"sigmoid", false}})};
}

void infer_gated_norm(const GatedRMSNorm& /*op*/, ShapeContext& node) {
  const Port x = node.input(0), scale = node.input(1), gate = node.input(2);
  unify_like_input(node);
  unify_types({x, scale, gate}, kFloats);
  const Dim size = scale.with_rank(1)[0];
  node.require_at_most(1, size, "the scale must not be empty");
  const std::optional<Dims> shape = shape_of_at_least(x, 1);
  if (!shape) return;
  node.unify(floor_mod(shape->back(), size), 0, "the last axis is a multiple of the scale's length");
  unify_sizes(node, gate, *shape, "the gate has the shape of the input");
}

void parse_gated_add(NodeParser& node) { node.refuse_input(3, "gate_weight"); }

void infer_gated_add(ShapeContext& node) {
  unify_like_input(node);
  unify_types({node.input(0), node.input(1), node.input(2)}, kFloats);
  std::optional<Dims> shape = shape_of_at_least(node.input(0), 1);
  if (!shape) return;
  unify_sizes(node, node.input(1), *shape, "the terms have one shape");
  shape->back() = 1;
  unify_sizes(node, node.input(2), *shape, "the gate has a number for each row");
}

ScaledSiLU parse_scaled_silu(NodeParser& node) { return {node.get<float>("alpha", 1)}; }

void infer_scaled_silu(const ScaledSiLU& /*op*/, ShapeContext& node) {
  unify_like_input(node);
  node.input(1).require_type(kFloats);
  require_single(node, node.input(1), "the scale is one number");
}

EngramGate parse_engram_gate(NodeParser& node) {
  if (node.has_output(1) && !node.has_input(EngramGate::kOutputScale))
    invalid_model("gated_value_normed needs conv_norm_scale");
  return {parse_epsilon(node)};
}

void infer_engram_gate(const EngramGate& /*op*/, ShapeContext& node) {
  const Port key = node.input(EngramGate::kKey), query = node.input(EngramGate::kQuery),
             value = node.input(EngramGate::kValue);
  unify_like_input(node);
  unify_types({key, query, value, node.output(1)}, kFloats);
  const Dims shape = key.with_rank(4);
  node.output(1).unify_shape(shape);
  unify_sizes(node, query, shape, "queries and keys have one shape");
  unify_sizes(node, value, {shape[0], shape[1], shape[3]}, "the branches of a token share one value");
  for (const int scale : {EngramGate::kKeyScale, EngramGate::kQueryScale, EngramGate::kOutputScale}) {
    node.input(scale).unify_type(key);
    unify_sizes(node, node.input(scale), {shape[2], shape[3]}, "a scale has a row for each branch");
  }
}

std::optional<int64_t> parse_branches(const NodeParser& node) {
  const auto count = node.get<int64_t>("num_branches", 0);
  if (count < 0) invalid_model("num_branches cannot be negative, but is {}", count);
  return count > 0 ? std::optional(count) : std::nullopt;
}

struct StreamDims {
  Dims tokens;
  Dim branches, size;

  Dims per_token(std::initializer_list<Dim> sizes) const {
    Dims shape = tokens;
    for (const Dim dim : sizes) shape.push_back(dim);
    return shape;
  }
};

/// Of the first input, once its rank is known.
std::optional<StreamDims> infer_streams(ShapeContext& node, std::optional<int64_t> branches) {
  const std::optional<Dims> x = shape_of_at_least(node.input(0), branches ? 1 : 2);
  if (!x) return std::nullopt;
  if (!branches) return StreamDims{Dims(x->begin(), x->end() - 2), x->end()[-2], x->back()};
  require_divisible(node, x->back(), *branches, "the last axis divides among the branches");
  return StreamDims{Dims(x->begin(), x->end() - 1), *branches, floor_div(x->back(), *branches)};
}

void infer_branch_gates(ShapeContext& node, Port gates, const StreamDims& streams) {
  constexpr std::string_view kWhy = "each token has a gate for each branch, or for each of its elements";
  gates.require_type(kFloats);
  const std::optional<Dims> shape = shape_of_at_least(gates, 1);
  if (!shape) return;
  const Dim last = shape->back();
  const bool is_flat = shape->size() <= streams.tokens.size() + 1;
  unify_sizes(node, gates, is_flat ? streams.per_token({last}) : streams.per_token({streams.branches, last}),
              kWhy);
  const Dim fewest = is_flat ? streams.branches : 1;
  if (!may_equal(last, fewest)) node.unify(last, fewest * streams.size, kWhy);
}

BranchwiseRMSNorm parse_branchwise_norm(NodeParser& node) {
  return {parse_branches(node), parse_epsilon(node)};
}

void infer_branchwise_norm(const BranchwiseRMSNorm& op, ShapeContext& node) {
  constexpr std::string_view kWhy = "the scale covers one branch or all";
  const Port scale = node.input(1);
  unify_like_input(node);
  scale.require_type(kFloats);
  const std::optional<StreamDims> streams = infer_streams(node, op.branches);
  if (!streams || !scale.rank()) return;
  if (scale.rank() == 2) return unify_sizes(node, scale, {streams->branches, streams->size}, kWhy);
  const Dim count = scale.with_rank(1)[0];
  if (!may_equal(count, streams->size)) node.unify(count, streams->branches * streams->size, kWhy);
}

HyperConnectionPreMix parse_pre_mix(NodeParser& node) {
  return {parse_branches(node), node.get<float>("reduction_scale", 1)};
}

void infer_pre_mix(const HyperConnectionPreMix& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFloats);
  const std::optional<StreamDims> streams = infer_streams(node, op.branches);
  if (!streams) return;
  infer_branch_gates(node, node.input(1), *streams);
  node.output(0).unify_shape(streams->per_token({streams->size}));
}

HyperConnectionPostMix parse_post_mix(NodeParser& node) { return {parse_branches(node)}; }

void infer_post_mix(const HyperConnectionPostMix& op, ShapeContext& node) {
  const Port block = node.input(HyperConnectionPostMix::kBlockOutput),
             mix = node.input(HyperConnectionPostMix::kStreamMix);
  unify_like_input(node);
  block.unify_type(node.input(0));
  mix.require_type(kFloats);
  const std::optional<StreamDims> streams = infer_streams(node, op.branches);
  if (!streams) return;
  unify_sizes(node, block, streams->per_token({streams->size}), "block_output is like one branch");
  infer_branch_gates(node, node.input(HyperConnectionPostMix::kGates), *streams);
  unify_sizes(node, mix, streams->per_token({streams->branches, streams->branches}),
              "stream_mix has a number for each pair of a token's branches");
}

}  // namespace

Family gating_extensions() {
  return {
      {"com.microsoft.BranchwiseRMSNorm",
       {1},
       inputs(1, 2),
       outputs(1),
       parse_branchwise_norm,
       infer_branchwise_norm},
      {"com.microsoft.EngramGate", {1}, inputs(5, 6), outputs(1, 2), parse_engram_gate, infer_engram_gate},
      {"com.microsoft.GatedAdd", {1}, inputs(3, 4), outputs(1), parse_gated_add, infer_gated_add},
      {"com.microsoft.GatedRMSNorm", {1}, inputs(3), outputs(1), parse_gated_norm, infer_gated_norm},
      {"com.microsoft.HyperConnectionPostMix", {1}, inputs(3, 4), outputs(1), parse_post_mix, infer_post_mix},
      {"com.microsoft.HyperConnectionPreMix", {1}, inputs(2), outputs(1), parse_pre_mix, infer_pre_mix},
      {"com.microsoft.LinearAttentionGate", {1}, inputs(3, 4), outputs(1, 2), infer_linear_attention_gate},
      {"com.microsoft.ScaledSiLU", {1}, inputs(1, 2), outputs(1), parse_scaled_silu, infer_scaled_silu},
  };
}

}  // namespace sardonyx::ops
