#include "backends/onednn/planning/post_op.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/indexing/broadcast.h"
#include "ops/extensions/experimental.h"
#include "ops/extensions/gating.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/nn/normalization.h"

namespace sardonyx::onednn {
namespace {

using enum ElementOp;
using MaybePostOps = std::optional<std::vector<PostOp>>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct BinaryRule {
  std::string_view name;
  // When the running value is the first input, and when it is a later one.
  ElementOp first;
  ElementOp second;
};

constexpr BinaryRule kBinaryRules[] = {
    {"Add", Add, Add}, {"Sub", Sub, SubFrom}, {"Mul", Mul, Mul},  {"Div", Div, DivInto},    {"Min", Min, Min},
    {"Max", Max, Max}, {"Sum", Add, Add},     {"Mean", Add, Add}, {"PRelu", PRelu, PReluOf}};

constexpr std::pair<std::string_view, simd::ElementStep> kFixedSteps[] = {
    {"Relu", {Clip, 0, kInfinity}},
    {"Sigmoid", {Sigmoid}},
    {"Tanh", {Tanh}},
    {"Erf", {Erf}},
    {"Exp", {Exp}},
    {"Sqrt", {Sqrt}},
    {"Abs", {Abs}},
    {"Floor", {Floor}},
    {"Ceil", {Ceil}},
    {"Round", {Round}},
    {"Log", {Log}},
    {"Sin", {Sin}},
    {"Cos", {Cos}},
    {"Asin", {Asin}},
    {"Acos", {Acos}},
    {"Atan", {Atan}},
    {"Softplus", {Softplus}},
    {"Softsign", {Softsign}},
    {"Mish", {Mish}},
    {"Neg", {Mul, -1}},
    {"Reciprocal", {DivInto, 1}},
    {"HardSwish", {HardSwish, 1.F / 6, 0.5F}}};

constexpr std::pair<std::string_view, ElementOp> kActivations[] = {{"LeakyRelu", PRelu},
                                                                   {"Elu", Elu},
                                                                   {"HardSigmoid", HardSigmoid},
                                                                   {"Swish", Swish},
                                                                   {"ThresholdedRelu", Threshold}};

MaybePostOps single(simd::ElementStep step) { return std::vector<PostOp>{{step}}; }

// Where opset 6 puts the axes of the second input.
std::optional<int64_t> legacy_axis(const Planner& planner, const Node& node) {
  if (node.is("PRelu")) {
    const auto rank = [&](int input) { return static_cast<int>(planner.shape(node.inputs[input]).size()); };
    return node.op->as<ops::PRelu>().legacy_axis(rank(0), rank(1));
  }
  const bool is_variadic = node.is("Min") || node.is("Max") || node.is("Sum") || node.is("Mean");
  return is_variadic ? std::nullopt : node.op->as<ops::Binary>().legacy_axis;
}

MaybePostOps binary_post_ops(const Planner& planner, const Node& node, int running, const BinaryRule& rule) {
  const Shape& result = planner.shape(node.outputs[0]);
  const std::optional<int64_t> axis = legacy_axis(planner, node);
  std::vector<PostOp> post_ops;
  for (int input = 0; input < node.own_input_count(); ++input) {
    if (input == running) continue;
    if (!planner.is_float(node.inputs[input])) return std::nullopt;
    post_ops.push_back(post_op_with(planner, running == 0 ? rule.first : rule.second, node.inputs[input],
                                    result, input == 1 ? axis : std::nullopt));
  }
  if (node.is("Mean")) post_ops.push_back({{Div, static_cast<float>(node.own_input_count())}});
  return post_ops;
}

MaybePostOps clip_post_ops(const Planner& planner, const Node& node) {
  const auto bound = [&](int input, float absent) {
    return node.input(input) == kAbsent ? absent : planner.scalar(node.input(input));
  };
  const std::optional<float> low = bound(1, -kInfinity);
  const std::optional<float> high = bound(2, kInfinity);
  if (low && high && *low <= *high) return single({Clip, *low, *high});
  std::vector<PostOp> post_ops;
  for (const auto& [input, op] : {std::pair{1, Max}, std::pair{2, Min}}) {
    if (node.input(input) == kAbsent) continue;
    const Shape& result = planner.shape(node.outputs[0]);
    if (!planner.is_float(node.input(input)) || planner.shape(node.input(input)).size() > result.size()) {
      return std::nullopt;
    }
    post_ops.push_back(post_op_with(planner, op, node.input(input), result));
  }
  return post_ops;
}

MaybePostOps power_post_ops(const Planner& planner, const Node& node) {
  const std::optional<float> exponent = planner.scalar(node.inputs[1]);
  if (exponent == 2.F) return single({Square});
  if (exponent == 0.5F) return single({HalfPower});
  if (exponent == -0.5F) return std::vector<PostOp>{{{HalfPower}}, {{DivInto, 1}}};
  if (exponent == -1.F) return single({DivInto, 1});
  if (exponent == 3.F) return single({Cube});
  if (!planner.is_float(node.inputs[1])) return std::nullopt;
  return std::vector{
      post_op_with(planner, Pow, node.inputs[1], planner.shape(node.outputs[0]), legacy_axis(planner, node))};
}

MaybePostOps exponential_unit_post_ops(const Node& node) {
  const auto [alpha, gamma] = node.op->as<ops::Activation>();
  if (node.is("Selu")) return std::vector<PostOp>{{{Elu, alpha}}, {{Mul, gamma}}};
  return alpha > 0 ? single({Celu, alpha}) : std::nullopt;
}

MaybePostOps image_scaler_post_ops(const Planner& planner, const Node& node) {
  const auto& [scale, bias] = node.op->as<ops::ImageScaler>();
  if (bias.empty()) return single({Mul, scale});
  const Shape& result = planner.shape(node.outputs[0]);
  const Shape shape = align_at_axis(Shape{std::ssize(bias)}, static_cast<int>(result.size()), 1);
  return std::vector<PostOp>{{{Mul, scale}},
                             {.step = {Add}, .derived = bias.data(), .shape = shape, .result_shape = result}};
}

MaybePostOps gated_add_post_ops(const Planner& planner, const Node& node) {
  const Shape& result = planner.shape(node.outputs[0]);
  return std::vector{post_op_with(planner, Mul, node.inputs[2], result),
                     post_op_with(planner, Add, node.inputs[0], result)};
}

MaybePostOps scaled_silu_post_ops(const Planner& planner, const Node& node) {
  const std::optional<float> scale =
      node.input(1) == kAbsent ? node.op->as<ops::ScaledSiLU>().alpha : planner.scalar(node.input(1));
  if (!scale) return std::nullopt;
  return std::vector<PostOp>{{{Mul, *scale}}, {{Swish, 1}}};
}

MaybePostOps batch_normalization_post_ops(const Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::BatchNormalization>();
  const SizedGraph& graph = planner.graph();
  const Shape& result = planner.shape(node.outputs[0]);
  const auto is_weight = [&](ValueId value) { return planner.is_float(value) && graph.is_weight(value); };
  if (op.training || !op.spatial || result.size() < 2 ||
      !std::ranges::all_of(std::span(node.inputs).subspan(1, 4), is_weight)) {
    return std::nullopt;
  }

  const ConstantPtr& scale = graph[node.inputs[1]].constant;
  const ConstantPtr& variance = graph[node.inputs[4]].constant;
  const std::string format = fmt::format("over deviation {} {}", fingerprint(*variance), op.epsilon);
  PostOp gain{.step = {Mul},
              .shape = align_at_axis(scale->shape(), static_cast<int>(result.size()), 1),
              .result_shape = result};
  gain.derived = planner.weights().derived<float>(scale, format, scale->size(), [&](float* to) {
    std::ranges::transform(
        scale->tensor().data<float>(), variance->tensor().data<float>(), to,
        [&](double s, double v) { return static_cast<float>(s / std::sqrt(v + op.epsilon)); });
  });
  return std::vector{post_op_with(planner, Sub, node.inputs[3], result, 1), gain,
                     post_op_with(planner, Add, node.inputs[2], result, 1)};
}

}  // namespace

PostOp post_op_with(const Planner& planner, ElementOp op, ValueId operand, const Shape& result,
                    std::optional<int64_t> axis) {
  if (const std::optional<float> number = planner.scalar(operand)) return {{op, *number}};
  const Shape& shape = planner.shape(operand);
  const auto rank = static_cast<int>(result.size());
  PostOp post_op{.step = {op}, .operand = operand, .result_shape = result};
  if (element_count(shape) == 1) {
    post_op.shape.assign(rank, 1);
  } else {
    post_op.shape = axis ? align_at_axis(shape, rank, static_cast<int>(*axis)) : align_trailing(shape, rank);
  }
  return post_op;
}

bool is_identity(const Planner& planner, const Node& node) {
  return (node.op->traits().view || node.is("Cast") || node.is("CastLike") || node.is("Expand")) &&
         planner.is_float(node.inputs[0]) && planner.is_float(node.outputs[0]) &&
         planner.shape(node.inputs[0]) == planner.shape(node.outputs[0]);
}

MaybePostOps post_ops_of(const Planner& planner, const Node& node, int running) {
  if (!planner.is_float(node.input(running)) || !planner.is_float(node.output(0))) return std::nullopt;
  const std::string_view name = node.op->name();
  for (const BinaryRule& rule : kBinaryRules) {
    if (name == rule.name) return binary_post_ops(planner, node, running, rule);
  }
  if (name == "com.microsoft.GatedAdd" && running == 1) return gated_add_post_ops(planner, node);
  if (running != 0) return std::nullopt;
  for (const auto& [known, step] : kFixedSteps) {
    if (name == known) return single(step);
  }
  for (const auto& [known, op] : kActivations) {
    if (name != known) continue;
    const auto [alpha, beta] = node.op->as<ops::Activation>();
    return single({op, alpha, beta});
  }
  if (name == "Gelu") return single({node.op->as<ops::Gelu>().tanh_approximation ? GeluTanh : GeluErf});
  if (name == "Selu" || name == "Celu") return exponential_unit_post_ops(node);
  if (name == "ImageScaler") return image_scaler_post_ops(planner, node);
  if (name == "com.microsoft.ScaledSiLU") return scaled_silu_post_ops(planner, node);
  if (name == "Clip") return clip_post_ops(planner, node);
  if (name == "Pow") return power_post_ops(planner, node);
  if (name == "BatchNormalization") return batch_normalization_post_ops(planner, node);
  if (is_identity(planner, node)) return std::vector<PostOp>{};
  return std::nullopt;
}

bool suits_layout(const Planner& planner, const PostOp& post_op, Layout layout) {
  return post_op.operand == kAbsent || simplest_layout(post_op.shape, layout) == Layout::RowMajor ||
         planner.shape(post_op.operand) == post_op.shape;
}

PlacedValue place_operand(const PostOp& post_op, Layout layout) {
  return {post_op.operand, simplest_layout(post_op.shape, layout)};
}

}  // namespace sardonyx::onednn
