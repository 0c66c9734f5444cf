// Operators that add to the borders of a tensor or take them away.
#include "ops/tensor/padding.h"

#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

Pad parse_pad(NodeParser& node) {
  using enum PadMode;
  Pad op{.mode = node.choose<PadMode>(
             "mode", {{"constant", Constant}, {"reflect", Reflect}, {"edge", Edge}, {"wrap", Wrap}})};
  if (node.version() < 11) {
    node.attribute_as_input(node.version() == 1 ? "paddings" : "pads", 1);
    op.constant = node.find<float>("value");
  }
  return op;
}

void infer_pad(const Pad& op, ShapeContext& node) {
  constexpr std::string_view kTwoPads = "each padded axis needs two pads";
  const Port x = node.input(0), pads = node.input(1), constant = node.input(2), axes = node.input(3);
  const Port y = node.output(0);
  y.unify_type(x);
  if (op.constant) x.require_type(kNumbers | kBool);
  if (constant && op.mode == PadMode::Constant) {
    constant.unify_type(x);
    require_single_element(node, constant, "the constant is a scalar");
  }
  if (const auto length = list_length(pads); length && !axes && !x.rank()) x.with_rank(*length / 2);
  const auto rank = node.unify_ranks({x, y});
  const auto count = axes ? list_length(axes) : std::optional<int64_t>(rank);
  if (!rank || !count) return;
  unify_list_length(node, pads, Dim(2) * *count, kTwoPads);
  const auto given_axes = axes ? axes.integers() : first_axes(*rank);
  const auto amounts = pads.elements();
  if (!given_axes || !amounts) return;
  Dims sizes = *x.shape();
  for (int64_t i = 0; const int axis : normalize_axes(*given_axes, *rank)) {
    sizes[axis] = sizes[axis] + (*amounts)[i] + (*amounts)[i + *count];
    node.require_at_most(0, sizes[axis], "negative pads cannot remove more than there is");
    ++i;
  }
  y.unify_shape(sizes);
}

CenterCropPad parse_center_crop_pad(NodeParser& node) { return {.axes = node.find<Ints>("axes")}; }

void infer_center_crop_pad(const CenterCropPad& op, ShapeContext& node) {
  const Port x = node.input(0), shape = node.input(1), y = node.output(0);
  y.unify_type(x);
  if (const auto length = list_length(shape); length && !op.axes) x.with_rank(*length);
  const auto rank = node.unify_ranks({x, y});
  if (!rank) return;
  const std::vector<int> axes = normalize_axes(op.axes.value_or(first_axes(*rank)), *rank);
  unify_list_length(node, shape, std::ssize(axes), "the shape has a size for each axis");
  const auto target = shape.elements();
  if (!target) return;
  require_sizes(node, *target);
  Dims sizes = *x.shape();
  for (std::size_t i = 0; i < axes.size(); ++i) sizes[axes[i]] = (*target)[i];
  y.unify_shape(sizes);
}

}  // namespace

Family padding_operators() {
  return {
      {"CenterCropPad", {18}, inputs(2), outputs(1), parse_center_crop_pad, infer_center_crop_pad},
      {"Pad", {1, 2, 11, 13, 18, 19, 21, 23, 24, 25}, inputs(2, 4), outputs(1), parse_pad, infer_pad},
  };
}

}  // namespace sardonyx::ops
