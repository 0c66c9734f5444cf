#include "ops/nn/convolution.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

constexpr std::string_view kOneBiasEach = "the bias has one value per output channel";

Conv parse_conv(NodeParser& node) { return {parse_window(node), parse_positive(node, "group", 1)}; }

Conv parse_conv_transpose(NodeParser& node) {
  return {parse_transposed_window(node), parse_positive(node, "group", 1)};
}

void infer_conv(const Conv& op, ShapeContext& node) {
  unify_types({node.input(0), node.input(1), node.input(2), node.output(0)}, kFloats);
  unify_convolution(op, node, node.input(1), node.input(2));
}

/// A scale or zero point of the weights is one number, or one per output channel.
void require_per_channel(ShapeContext& node, Port parameter) {
  const std::optional<Dims> shape = parameter.shape(), y = node.output(0).shape();
  if (shape && y) node.require_broadcasts_to(*shape, {(*y)[1]});
}

void infer_conv_integer(const Conv& op, ShapeContext& node) {
  unify_integer_product_types(node);
  require_single(node, node.input(2), "the input has one zero point");
  if (unify_convolution(op, node, node.input(1), node.input(4))) require_per_channel(node, node.input(3));
}

void infer_qlinear_conv(const Conv& op, ShapeContext& node) {
  unify_quantized_types(node, kBytes, {ElementType::Float32});
  node.input(8).unify_type(ElementType::Int32);
  require_single(node, node.input(1), "the input has one scale");
  require_single(node, node.input(2), "the input has one zero point");
  if (!unify_convolution(op, node, node.input(3), node.input(8))) return;
  require_per_channel(node, node.input(4));
  require_per_channel(node, node.input(5));
}

DeformConv parse_deform_conv(NodeParser& node) {
  return {parse_conv(node), parse_positive(node, "offset_group", 1)};
}

void infer_deform_conv(const DeformConv& op, ShapeContext& node) {
  const Port input = node.input(0), weights = node.input(1), offsets = node.input(2), mask = node.input(4);
  unify_types({input, weights, offsets, node.input(3), mask, node.output(0)}, kFloats);
  node.unify_ranks({input, offsets, mask});
  if (!unify_convolution(op.conv, node, weights, node.input(3))) return;
  require_divisible(node, (*input.shape())[1], op.offset_group,
                    "the channels must divide evenly into offset groups");
  const Dims w = *weights.shape();
  Dims shape = *node.output(0).shape();
  shape[1] = product(spatial(w)) * op.offset_group;
  unify_sizes(node, mask, shape, "the mask has a value for each tap at each output position");
  shape[1] = shape[1] * std::ssize(spatial(w));
  unify_sizes(node, offsets, shape, "the offsets move each tap along each axis at each output position");
}

Col2Im parse_col2im(NodeParser& node) { return {parse_window(node)}; }

void infer_col2im(const Col2Im& op, ShapeContext& node) {
  const Port input = node.input(0), image = node.input(1), block = node.input(2), output = node.output(0);
  unify_types({input, output}, kNumbers | kBool | kComplex);
  unify_types({image, block}, {ElementType::Int64});
  const Dims x = input.with_rank(3);
  const Dim axes = image.with_rank(1)[0];
  unify_sizes(node, block, {axes}, "the image and the block have the same axes");
  if (const std::optional<int64_t> count = node.resolve(axes).known())
    output.with_rank(checked_add(*count, 2));
  const std::optional<int> rank = unify_window_rank(op.window, node, {output});
  if (!rank) return;
  node.unify(axes, *rank - 2, "the image has a size for each spatial axis");
  Dims y = output.with_rank(*rank);
  node.unify(y[0], x[0], "Col2Im keeps the batch size");
  const std::optional<Dims> image_sizes = image.elements(), block_sizes = block.elements();
  if (!image_sizes || !block_sizes) return;
  std::ranges::copy(*image_sizes, y.begin() + 2);
  output.unify_shape(y);
  node.unify(x[2], product(window_output(op.window, node, *image_sizes, *block_sizes)),
             "the input has a column for each position of the block");
  const Dim cells = node.resolve(product(*block_sizes));
  if (cells.is_known()) node.unify(y[1], floor_div(x[1], cells), "the input has one block per channel");
  node.unify(x[1], y[1] * cells, "the input has one block per channel");
}

}  // namespace

// The weights are [output channels, input channels / group, kernel...], and for a transposed convolution
// [input channels, output channels / group, kernel...].
bool unify_convolution(const Conv& op, ShapeContext& node, Port weights, Port bias) {
  const Port input = node.input(0), output = node.output(0);
  const std::optional<int> rank = unify_window_rank(op.window, node, {input, weights, output});
  if (!rank) return false;
  const Dims x = input.with_rank(*rank), w = weights.with_rank(*rank), y = output.with_rank(*rank);
  const Dim whole = w[0], per_group = w[1];
  node.unify(y[0], x[0], "a convolution keeps the batch size");
  node.unify(x[1], op.window.transposed ? whole : per_group * op.group,
             "the input's channels must match the weights, over all groups");
  node.unify(y[1], op.window.transposed ? per_group * op.group : whole,
             "the output's channels must match the weights");
  require_divisible(node, whole, op.group, "the channels must divide evenly into groups");
  unify_sizes(node, bias, {y[1]}, kOneBiasEach);
  unify_window(op.window, node, spatial(x), spatial(w), spatial(y));
  return true;
}

Family convolution_operators() {
  return {
      {"Conv", {1, 11, 22}, inputs(2, 3), outputs(1), parse_conv, infer_conv},
      {"ConvTranspose", {1, 11, 22}, inputs(2, 3), outputs(1), parse_conv_transpose, infer_conv},
      {"ConvInteger", {10}, inputs(2, 4), outputs(1), parse_conv, infer_conv_integer},
      {"QLinearConv", {10}, inputs(8, 9), outputs(1), parse_conv, infer_qlinear_conv},
      {"DeformConv", {19, 22}, inputs(3, 5), outputs(1), parse_deform_conv, infer_deform_conv},
      {"Col2Im", {18}, inputs(3), outputs(1), parse_col2im, infer_col2im},
  };
}

}  // namespace sardonyx::ops
