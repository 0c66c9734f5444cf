#include "ops/extensions/nchwc.h"

#include <algorithm>

#include "ops/extensions/families.h"
#include "ops/extensions/fused.h"
#include "ops/formula.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

using Operand = ReorderOutput::Operand;

constexpr std::string_view kKeepsSizes = "reordering keeps the sizes, apart from the padding of the channels";

ReorderInput parse_reorder_input(NodeParser& node) { return {node.flag("channels_last")}; }

void infer_reorder_input(const ReorderInput& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, {ElementType::Float32});
  Dims shape = node.input(0).with_rank(4);
  if (op.channels_last) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  shape[1] = ceil_div(shape[1], nchwc_block()) * nchwc_block();
  unify_sizes(node, node.output(0), shape, kKeepsSizes);
}

ReorderOutput parse_reorder_output(NodeParser& node) {
  const auto operand = node.choose<Operand>(
      "conv_operand", {{"", Operand::Image}, {"X", Operand::ConvInput}, {"W", Operand::ConvWeights}});
  if (operand != Operand::Image) return {operand, 0, false, parse_positive(node, "group", 1)};
  const auto channels = node.get<int64_t>("channels", 0);
  if (channels < 0) invalid_model("attribute \"channels\" is negative");
  return {operand, channels, node.flag("channels_last"), 1};
}

void require_whole_blocks(int64_t channels) {
  if (channels % nchwc_block() != 0)
    refuse_other_block(fmt::format("{} channels are not whole blocks", channels));
}

void require_blocked(const ReorderOutput& op, int64_t channels) {
  if (op.operand == Operand::ConvInput && channels < nchwc_block()) return;
  require_whole_blocks(channels);
  if (op.channels > channels) invalid_input("cannot take {} channels out of {}", op.channels, channels);
  if (op.channels > 0 && channels - op.channels >= nchwc_block())
    refuse_other_block(fmt::format("{} channels are padded to {}", op.channels, channels));
}

void require_blocked_weights(int64_t filters, int64_t channels, int64_t group) {
  require_whole_blocks(filters);
  const bool is_depthwise = channels == 1 && filters == group;
  if (is_depthwise || (group == 1 && channels < nchwc_block())) return;
  require_whole_blocks(channels);
  require_whole_blocks(filters / group);
}

void infer_reorder_output(const ReorderOutput& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, {ElementType::Float32});
  Dims shape = node.input(0).with_rank(4);
  const std::optional<int64_t> filters = shape[0].known(), channels = shape[1].known();
  if (channels && op.operand != Operand::ConvWeights) require_blocked(op, *channels);
  if (channels && filters && op.operand == Operand::ConvWeights)
    require_blocked_weights(*filters, *channels, op.group);
  if (op.channels > 0) shape[1] = op.channels;
  if (op.channels_last) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  unify_sizes(node, node.output(0), shape, kKeepsSizes);
}

Term unblock(const Term& x) { return call(kReorderOutput, {x}); }
Results blocked(const Term& y) { return {{0, call(kReorderInput, {y})}}; }

Formula parse_conv(NodeParser& node) {
  Attributes conv = window_attributes(node);
  copy_attributes<std::string>(node, {"activation"}, conv);
  copy_attributes<Floats>(node, {"activation_params"}, conv);
  const int64_t group = parse_positive(node, "group", 1);
  conv.emplace("group", group);
  return {[conv, group](const Operands& in) {
    const Term x = call(kReorderOutput, {in[0]}, {{"conv_operand", "X"}});
    const Term weights = call(kReorderOutput, {in[1]}, {{"conv_operand", "W"}, {"group", group}});
    const Term sum = in.has(3) ? unblock(in[3]) : in.absent();
    return blocked(call("com.microsoft.FusedConv", {x, weights, in[2], sum}, conv));
  }};
}

Formula in_blocks(std::string_view op, const Attributes& attributes = {}) {
  return {[op, attributes](const Operands& in) { return blocked(call(op, {unblock(in[0])}, attributes)); }};
}

Formula parse_max_pool(NodeParser& node) {
  Attributes pool = window_attributes(node);
  copy_attributes<int64_t>(node, {"ceil_mode", "storage_order"}, pool);
  return in_blocks("MaxPool", pool);
}

Formula parse_average_pool(NodeParser& node) {
  Attributes pool = window_attributes(node);
  copy_attributes<int64_t>(node, {"ceil_mode", "count_include_pad"}, pool);
  return in_blocks("AveragePool", pool);
}

Formula parse_global_max_pool(NodeParser& /*node*/) { return in_blocks("GlobalMaxPool"); }
Formula parse_global_average_pool(NodeParser& /*node*/) { return in_blocks("GlobalAveragePool"); }

Formula parse_upsample(NodeParser& node) {
  const auto scales = node.require<Ints>("scales");
  if (scales.size() != 4 || scales[0] != 1 || scales[1] != 1 || std::ranges::min(scales) < 1)
    invalid_model("attribute \"scales\" must be 1, 1 and two positive factors");
  const bool is_linear = node.choose<bool>("mode", {{"nearest", false}, {"linear", true}});
  const auto transform = node.get<std::string>("coordinate_transformation_mode", "asymmetric");
  if (!is_linear && transform != "asymmetric")
    unsupported(R"(the mode "nearest" needs the coordinate_transformation_mode "asymmetric")");
  const Attributes resize{{"mode", is_linear ? "linear" : "nearest"},
                          {"coordinate_transformation_mode", transform},
                          {"nearest_mode", "floor"}};
  return {[resize, factors = Floats(scales.begin(), scales.end())](const Operands& in) {
    return blocked(call("Resize", {unblock(in[0]), in.absent(), in.constant({{4}, factors})}, resize));
  }};
}

}  // namespace

int64_t nchwc_block() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx512f")) return 8;
#endif
  return 16;
}

void refuse_other_block(std::string_view evidence) {
  unsupported(
      "the file was not optimised for this CPU, whose NCHWc blocks have {} channels: {}. Have ONNX Runtime "
      "save it at the level ORT_ENABLE_EXTENDED, which suits any CPU",
      nchwc_block(), evidence);
}

Family nchwc_extensions() {
  return {
      {"com.microsoft.nchwc.AveragePool", {1}, inputs(1), outputs(1), parse_average_pool},
      {"com.microsoft.nchwc.Conv", {1}, inputs(2, 4), outputs(1), parse_conv},
      {"com.microsoft.nchwc.GlobalAveragePool", {1}, inputs(1), outputs(1), parse_global_average_pool},
      {"com.microsoft.nchwc.GlobalMaxPool", {1}, inputs(1), outputs(1), parse_global_max_pool},
      {"com.microsoft.nchwc.MaxPool", {1}, inputs(1), outputs(1), parse_max_pool},
      {kReorderInput, {1}, inputs(1), outputs(1), parse_reorder_input, infer_reorder_input},
      {kReorderOutput, {1}, inputs(1), outputs(1), parse_reorder_output, infer_reorder_output},
      {"com.microsoft.nchwc.Upsample", {1}, inputs(1), outputs(1), parse_upsample},
  };
}

}  // namespace sardonyx::ops
