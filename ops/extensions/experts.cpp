#include "ops/extensions/experts.h"

#include <limits>

#include "ops/extensions/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

MoE::Gating parse_gating(const NodeParser& node, MoE::Activation activation, bool has_third_layer) {
  const auto fusion = node.get<int64_t>("swiglu_fusion", 0);
  if (fusion < 0 || fusion > 2) invalid_model("swiglu_fusion must be from 0 to 2, but is {}", fusion);
  const bool is_glu = activation == MoE::Activation::SwiGlu || activation == MoE::Activation::GeGlu;
  if (is_glu && has_third_layer == (fusion != 0))
    invalid_model("swiglu and geglu need either swiglu_fusion or fc3_experts_weights");
  if (has_third_layer) return MoE::Gating::ThirdLayer;
  if (!is_glu) return MoE::Gating::None;
  return fusion == 1 ? MoE::Gating::Interleaved : MoE::Gating::Concatenated;
}

MoE parse_experts(const NodeParser& node, const ExpertLayer& first, const ExpertLayer& second,
                  const ExpertLayer& third) {
  using enum MoE::Activation;
  if (!node.has_input(second.weights)) invalid_model("needs fc2_experts_weights");
  if (node.has_input(third.bias) && !node.has_input(third.weights))
    invalid_model("fc3_experts_bias needs fc3_experts_weights");
  const auto activation = node.choose<MoE::Activation>("activation_type", {{"relu", Relu},
                                                                           {"relu2", SquaredRelu},
                                                                           {"gelu", Gelu},
                                                                           {"silu", Silu},
                                                                           {"identity", Identity},
                                                                           {"swiglu", SwiGlu},
                                                                           {"geglu", GeGlu}});
  const MoE op{
      .first = first,
      .second = second,
      .third = third,
      .experts_per_token = parse_positive(node, "k", 1),
      .normalizes = node.flag("normalize_routing_weights"),
      .sparse_mixer = node.flag("use_sparse_mixer"),
      .activation = activation,
      .gating = parse_gating(node, activation, node.has_input(third.weights)),
      .alpha = node.get<float>("activation_alpha", 1),
      .beta = node.get<float>("activation_beta", 0),
      .limit = node.get<float>("swiglu_limit", std::numeric_limits<float>::infinity()),
      .limits_after_activation = node.flag("swiglu_limit_after_activation"),
  };
  if (op.sparse_mixer && op.experts_per_token != 2) invalid_model("use_sparse_mixer needs a k of 2");
  if (op.sparse_mixer && node.has_input(MoE::kRouterWeights))
    invalid_model("use_sparse_mixer does not go with router_weights");
  if (op.limits_after_activation && activation != SwiGlu)
    invalid_model("swiglu_limit_after_activation needs swiglu");
  return op;
}

MoE parse_moe(NodeParser& node) {
  return parse_experts(node, {.weights = 2, .bias = 3}, {.weights = 4, .bias = 5}, {.weights = 6, .bias = 7});
}

int parse_bits(const NodeParser& node, std::string_view name, int fallback) {
  const auto bits = node.get<int64_t>(name, fallback);
  if (bits != 2 && bits != 3 && bits != 4 && bits != 8)
    invalid_model("{} must be 2, 3, 4 or 8, but is {}", name, bits);
  return static_cast<int>(bits);
}

/// The size of the blocks of MXFP4 or NVFP4, or nothing for integers.
std::optional<int64_t> parse_fp4_format(const NodeParser& node) {
  const auto type = node.get<std::string>("quant_type", "int");
  const auto layout = node.get<int64_t>("weights_prepacked", -1);
  const bool is_fp4 = type == "fp4" || type == "nvfp4";
  if (type != "int" && !is_fp4) unsupported("quant_type \"{}\" is not supported", type);
  // The other layouts are for GPUs. These are the plain rows, which FP4 calls prepacked and integers do not.
  if (is_fp4 ? layout != 1 : layout != -1 && layout != 0)
    unsupported("quant_type \"{}\" with a weights_prepacked of {} is not supported", type, layout);
  if (!is_fp4) return std::nullopt;
  return type == "fp4" ? 32 : 16;
}

/// `number` is 1 for fc1.
ExpertLayer parse_quantized_layer(const NodeParser& node, int number, bool is_fp4) {
  const int weights = 3 * number - 1, global_scale = MoE::kRouterWeights + number;
  const int bits = parse_bits(node, fmt::format("fc{}_expert_weight_bits", number),
                              parse_bits(node, "expert_weight_bits", 4));
  ExpertLayer layer{.weights = weights,
                    .bias = weights + 2,
                    .scales = weights + 1,
                    .zero_points = 10 + number,
                    .bits = bits};
  if (node.has_input(layer.scales) != node.has_input(weights))
    invalid_model("fc{0}_experts_weights and fc{0}_scales must be given together", number);
  if (node.has_input(layer.zero_points) && (is_fp4 || !node.has_input(weights)))
    invalid_model("fc{}_zero_points needs integer weights", number);
  if (number == 3) {
    if (is_fp4) node.refuse_input(weights, "fc3_experts_weights");
    return layer;
  }
  if (node.has_input(global_scale) != is_fp4)
    invalid_model("fc{}_global_scale goes with FP4 weights, and no others", number);
  if (is_fp4 && bits != 4) invalid_model("FP4 weights have 4 bits, and not {}", bits);
  if (is_fp4) layer.fp4_global_scale = global_scale;
  return layer;
}

MoE parse_quantized_moe(NodeParser& node) {
  const std::optional<int64_t> fp4_block_size = parse_fp4_format(node);
  int index = 17;
  for (const char* name : {"fc1_act_scale", "fc2_act_scale", "fc1_act_block_scale", "fc2_act_block_scale"})
    node.refuse_input(index++, name);
  // It is a lower bound, and the input is never quantised.
  node.accept_without_effect({"accuracy_level"});
  const auto layer = [&](int number) {
    return parse_quantized_layer(node, number, fp4_block_size.has_value());
  };
  const ExpertLayer first = layer(1), second = layer(2), third = layer(3);
  MoE op = parse_experts(node, first, second, third);
  op.block_size = node.get<int64_t>("block_size", fp4_block_size.value_or(0));
  if (op.block_size < 0 || op.block_size != fp4_block_size.value_or(op.block_size))
    invalid_model("block_size cannot be {}", op.block_size);
  return op;
}

struct LayerDims {
  Dim experts, outputs, inputs;
};

/// A row has one scale, or one for each block.
void infer_scales(const MoE& op, ShapeContext& node, const ExpertLayer& layer, const LayerDims& dims) {
  const Port scales = node.input(layer.scales), zero_points = node.input(layer.zero_points);
  scales.require_type(layer.fp4_global_scale ? TypeSet{ElementType::Float8E8M0, ElementType::Float8E4M3FN}
                                             : kFloats);
  if (layer.fp4_global_scale) {
    const Port global_scale = node.input(*layer.fp4_global_scale);
    global_scale.unify_type(ElementType::Float32);
    unify_sizes(node, global_scale, {dims.experts}, "each expert has a global scale");
  }
  zero_points.unify_type(ElementType::UInt8);
  if (!scales.rank()) return;
  Dims shape{dims.experts, dims.outputs};
  const Dim blocks = scales.rank() == 2 ? 1 : scales.with_rank(3)[2];
  if (scales.rank() == 3) shape.push_back(blocks);
  unify_sizes(node, scales, shape, "the scales have a row for each row of weights");
  if (!may_equal(blocks, 1))
    node.unify(blocks, op.block_size > 0 ? ceil_div(dims.inputs, op.block_size) : 1,
               "there is a scale for each block_size weights");

  constexpr std::string_view kWhy = "there is a zero point for each scale, packed like the weights";
  if (zero_points.rank() == 2) {
    node.unify(blocks, 1, kWhy);
    unify_sizes(node, zero_points, {dims.experts, ceil_div(dims.outputs * layer.bits, 8)}, kWhy);
  } else if (zero_points.rank()) {
    unify_sizes(node, zero_points, {dims.experts, dims.outputs, ceil_div(blocks * layer.bits, 8)}, kWhy);
  }
}

/// The two sizes of one expert's weights, in numbers rather than bytes.
std::pair<Dim, Dim> unpacked_sizes(ShapeContext& node, const ExpertLayer& layer) {
  const Dims shape = node.input(layer.weights).with_rank(3);
  if (layer.bits == 0) return {shape[1], shape[2]};
  require_divisible(node, shape[2] * 8, layer.bits, "a row of weights fills whole bytes");
  return {shape[1], floor_div(shape[2] * 8, layer.bits)};
}

void infer_layer(const MoE& op, ShapeContext& node, const ExpertLayer& layer, const LayerDims& dims) {
  constexpr std::string_view kWhy = "the weights of the experts' layers must fit the input and one another";
  const Port weights = node.input(layer.weights), bias = node.input(layer.bias);
  if (!weights) return;
  node.unify(weights.with_rank(3)[0], dims.experts, "the router has a column for each expert");
  const auto [rows, columns] = unpacked_sizes(node, layer);
  node.unify(rows * columns, dims.outputs * dims.inputs, kWhy);
  if (!may_equal(rows, dims.inputs)) node.unify(rows, dims.outputs, kWhy);
  bias.unify_type(node.input(0));
  unify_sizes(node, bias, {dims.experts, dims.outputs}, "a bias has a number for each row of weights");
  if (layer.bits == 0) return weights.unify_type(node.input(0));
  weights.unify_type(ElementType::UInt8);
  infer_scales(op, node, layer, dims);
}

Dim token_count(const Dims& shape) { return product(std::span(shape).first(shape.size() - 1)); }

void infer_moe(const MoE& op, ShapeContext& node) {
  const Port logits = node.input(MoE::kRouterLogits), mixing = node.input(MoE::kRouterWeights);
  unify_like_input(node);
  unify_types({node.input(0), logits, mixing}, kFloats);
  const std::optional<Dims> x = shape_of_at_least(node.input(0), 2);
  if (!x) return;
  const Dim hidden = x->back(), experts = logits.with_rank(2)[1];
  for (const Port router : {logits, mixing})
    unify_sizes(node, router, {token_count(*x), experts}, "the router has a row for each token");
  node.require_at_most(op.experts_per_token, experts, "k is at most the number of experts");
  node.require_at_most(1, hidden, "a token must not be empty");
  const auto [rows, columns] = unpacked_sizes(node, op.second);
  const Dim inner = floor_div(rows * columns, hidden);
  node.require_at_most(1, inner, "the weights of fc2 have a row for each element of a token");
  infer_layer(op, node, op.first, {experts, inner * op.fused_parts(), hidden});
  infer_layer(op, node, op.second, {experts, hidden, inner});
  infer_layer(op, node, op.third, {experts, inner, hidden});
}

MoEGroupRouter parse_group_router(NodeParser& node) {
  const MoEGroupRouter op{
      .groups = parse_positive(node, "n_group", 1),
      .groups_per_token = parse_positive(node, "topk_group", 1),
      .experts_per_group_score = parse_positive(node, "group_topk", 2),
      .experts_per_token = parse_positive(node, "top_k"),
      .sentinel = node.get<float>("router_sentinel", -10000),
  };
  if (op.groups_per_token > op.groups) invalid_model("topk_group cannot exceed n_group");
  const bool selects = node.has_output(MoEGroupRouter::kLogScores);
  if (node.has_output(MoEGroupRouter::kBiasedScores) == selects ||
      node.has_output(MoEGroupRouter::kScores) == selects)
    invalid_model("the outputs are either router_probs, or selection_scores and router_weights");
  if (!selects && op.groups > 1) invalid_model("selection_scores needs an n_group of 1");
  return op;
}

void infer_group_router(const MoEGroupRouter& op, ShapeContext& node) {
  const Port input = node.input(0), bias = node.input(MoEGroupRouter::kBias),
             projection = node.input(MoEGroupRouter::kProjection);
  unify_types({input, projection, node.output(MoEGroupRouter::kLogScores)}, kFloats);
  for (const Port port :
       {bias, node.output(MoEGroupRouter::kBiasedScores), node.output(MoEGroupRouter::kScores)})
    port.unify_type(ElementType::Float32);
  const Dim experts = bias.with_rank(1)[0];
  require_divisible(node, experts, op.groups, "the experts divide evenly into groups");
  node.require_at_most(op.experts_per_token, floor_div(experts, op.groups) * op.groups_per_token,
                       "top_k is at most the number of experts in the chosen groups");
  const std::optional<Dims> x = shape_of_at_least(input, 2);
  if (!x) return;
  unify_sizes(node, projection, {experts, x->back()}, "projection_weight has a row for each expert");
  if (!projection) node.unify(x->back(), experts, "expert_bias has a number for each expert");
  for (const Port output : node.outputs()) output.unify_shape({token_count(*x), experts});
}

}  // namespace

Family experts_extensions() {
  return {
      {"com.microsoft.MoE", {1}, inputs(3, 8), outputs(1), parse_moe, infer_moe},
      {"com.microsoft.QMoE", {1}, inputs(3, 21), outputs(1), parse_quantized_moe, infer_moe},
      {MoEGroupRouter::kName, {1}, inputs(2, 3), outputs(0, 3), parse_group_router, infer_group_router},
  };
}

}  // namespace sardonyx::ops
