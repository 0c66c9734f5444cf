#include "ops/nn/normalization.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

constexpr std::string_view kPerChannel = "the parameters have one value per channel";

float parse_epsilon(const NodeParser& node) { return node.get<float>("epsilon", 1e-5F); }

BatchNormalization parse_batch_norm(NodeParser& node) {
  bool has_statistics = false;
  for (int i = 1; i < node.output_count(); ++i) has_statistics |= node.has_output(i);
  bool training = has_statistics;
  if (node.version() < 7) training = !node.flag("is_test");
  if (node.version() >= 14) training = node.flag("training_mode");
  if (has_statistics && !training) invalid_model("has statistics as outputs, but is not in training mode");
  // Before opset 7, `spatial` only says how training gathers the statistics.
  const bool spatial = node.flag("spatial", true) || (node.version() < 7 && !training);
  return {parse_epsilon(node), node.get<float>("momentum", 0.9F), training, spatial};
}

void infer_batch_norm(const BatchNormalization& op, ShapeContext& node) {
  const Port scale = node.input(1), bias = node.input(2), mean = node.input(3);
  unify_like_input(node);
  unify_types({scale, bias}, kFloats);
  if (op.spatial) scale.with_rank(1);
  if (const std::optional<Dims> x = shape_of_at_least(node.input(0), op.spatial ? 1 : 2)) {
    // A vector is a batch with one channel.
    const Dim channels = x->size() > 1 ? (*x)[1] : 1;
    unify_sizes(node, scale, op.spatial ? Dims{channels} : Dims(x->begin() + 1, x->end()), kPerChannel);
  }
  bias.unify_shape(scale);
  mean.unify_shape(scale);
  for (const Port statistic :
       {node.input(4), node.output(1), node.output(2), node.output(3), node.output(4)}) {
    unify_types({mean, statistic}, kFloats);
    statistic.unify_shape(mean);
  }
}

/// For the operators whose other inputs are a vector of scales and one of biases. Returns their length.
Dim unify_scale_and_bias(ShapeContext& node) {
  unify_like_input(node);
  unify_types({node.input(0), node.input(1), node.input(2)}, kFloats);
  const Dim length = node.input(1).with_rank(1)[0];
  unify_sizes(node, node.input(2), {length}, "the scale and the bias have the same length");
  return length;
}

InstanceNormalization parse_instance_norm(NodeParser& node) { return {parse_epsilon(node)}; }

void infer_instance_norm(const InstanceNormalization&, ShapeContext& node) {
  const Dim scales = unify_scale_and_bias(node);
  if (const std::optional<Dims> x = shape_of_at_least(node.input(0), 2))
    node.unify((*x)[1], scales, kPerChannel);
}

GroupNormalization parse_group_norm(NodeParser& node) {
  return {parse_positive(node, "num_groups"), parse_epsilon(node), node.version() < 21};
}

void infer_group_norm(const GroupNormalization& op, ShapeContext& node) {
  const Dim scales = unify_scale_and_bias(node);
  if (op.scales_groups)
    node.unify(scales, op.groups, "before opset 21 the parameters have one value per group");
  const std::optional<Dims> x = shape_of_at_least(node.input(0), 2);
  if (!x) return;
  if (!op.scales_groups) node.unify((*x)[1], scales, kPerChannel);
  require_divisible(node, (*x)[1], op.groups, "the channels must divide evenly into groups");
}

LayerNormalization parse_layer_norm(NodeParser& node) {
  const ElementType stash_type = node.element_type("stash_type").value_or(ElementType::Float32);
  if (!kFloats.contains(stash_type)) {
    invalid_model("attribute \"stash_type\" must be a float type, but is {}", to_string(stash_type));
  }
  return {node.get<int64_t>("axis", -1), parse_epsilon(node), stash_type};
}

void unify_layer_shapes(const LayerNormalization& op, ShapeContext& node) {
  node.output(0).unify_shape(node.input(0));
  node.unify_ranks({node.input(0), node.output(1), node.output(2)});
  std::optional<Dims> shape = node.input(0).shape();
  if (!shape) return;
  for (const Port parameter : {node.input(1), node.input(2)}) {
    if (const std::optional<Dims> sizes = parameter.shape()) node.require_broadcasts_to(*sizes, *shape);
  }
  std::fill(shape->begin() + normalize_axis(op.axis, std::ssize(*shape)), shape->end(), 1);
  node.output(1).unify_shape(*shape);
  node.output(2).unify_shape(*shape);
}

void infer_layer_norm(const LayerNormalization& op, ShapeContext& node) {
  unify_types({node.input(0), node.input(1), node.input(2), node.output(0)}, kFloats);
  node.output(1).unify_type(op.stash_type);
  node.output(2).unify_type(op.stash_type);
  unify_layer_shapes(op, node);
}

void infer_rms_norm(const LayerNormalization& op, ShapeContext& node) {
  node.input(0).require_type(kFloats);
  unify_types({node.input(1), node.output(0)}, kFloats);
  unify_layer_shapes(op, node);
}

LpNormalization parse_lp_norm(NodeParser& node) {
  const auto p = node.get<int64_t>("p", 2);
  if (p != 1 && p != 2) invalid_model("attribute \"p\" must be 1 or 2, but is {}", p);
  return {node.get<int64_t>("axis", -1), p};
}

void infer_lp_norm(const LpNormalization& op, ShapeContext& node) {
  unify_like_input(node);
  if (const std::optional<int> rank = node.input(0).rank()) normalize_axis(op.axis, *rank);
}

MeanVarianceNormalization parse_mean_variance(NodeParser& node) {
  const Ints axes = node.flag("across_channels") ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
  return {node.get("axes", axes), node.get("epsilon", 1e-9F), node.flag("normalize_variance", true)};
}

void infer_mean_variance(const MeanVarianceNormalization& op, ShapeContext& node) {
  unify_like_input(node);
  if (const std::optional<int> rank = node.input(0).rank()) normalize_axes(op.axes, *rank);
}

Lrn parse_lrn(NodeParser& node) {
  return {node.get<float>("alpha", 1e-4F), node.get<float>("beta", 0.75F), node.get<float>("bias", 1),
          parse_positive(node, "size")};
}

void infer_lrn(const Lrn&, ShapeContext& node) {
  unify_like_input(node);
  shape_of_at_least(node.input(0), 2);
}

}  // namespace

Family normalization_operators() {
  return {
      {"BatchNormalization",
       {1, 6, 7, 9, 14, 15},
       inputs(5),
       outputs(1, 5),
       parse_batch_norm,
       infer_batch_norm},
      {"InstanceNormalization", {1, 6, 22}, inputs(3), outputs(1), parse_instance_norm, infer_instance_norm},
      {"GroupNormalization", {18, 21}, inputs(3), outputs(1), parse_group_norm, infer_group_norm},
      // ONNX Runtime had it before the standard did, and its optimiser writes it into older models.
      {"LayerNormalization", {1, 17}, inputs(2, 3), outputs(1, 3), parse_layer_norm, infer_layer_norm},
      {"RMSNormalization", {23}, inputs(2), outputs(1), parse_layer_norm, infer_rms_norm},
      {"LpNormalization", {1, 22}, inputs(1), outputs(1), parse_lp_norm, infer_lp_norm},
      {"MeanVarianceNormalization",
       {1, 9, 13, 29},
       inputs(1),
       outputs(1),
       parse_mean_variance,
       infer_mean_variance},
      {"LRN", {1, 13}, inputs(1), outputs(1), parse_lrn, infer_lrn},
  };
}

}  // namespace sardonyx::ops
