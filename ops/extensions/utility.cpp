// What exporters write where the standard has, or once had, no operator.
#include "ops/extensions/utility.h"

#include "ops/extensions/families.h"
#include "ops/formula.h"
#include "ops/nn/nn_rules.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

/// Those of `names` that the node has, for handing on to the standard's operator.
template <class T>
Attributes attributes_of(const NodeParser& node, std::initializer_list<std::string_view> names,
                         Attributes attributes = {}) {
  for (const std::string_view name : names) {
    if (std::optional<T> value = node.find<T>(name)) attributes.emplace(name, std::move(*value));
  }
  return attributes;
}

/// For an operator of two inputs that the standard has since adopted.
Formula adopted_as(std::string_view op, const Attributes& attributes = {}) {
  return {[=](const Operands& in) { return Results{{0, call(op, {in[0], in[1]}, attributes)}}; }};
}

Formula parse_gather_nd(NodeParser& /*node*/) { return adopted_as("GatherND"); }

Formula parse_trilu(NodeParser& node) { return adopted_as("Trilu", attributes_of<int64_t>(node, {"upper"})); }

Formula parse_grid_sample(NodeParser& node) {
  const Attributes modes = attributes_of<std::string>(node, {"mode", "padding_mode"});
  return adopted_as("GridSample", attributes_of<int64_t>(node, {"align_corners"}, modes));
}

Formula parse_expand_dims(NodeParser& /*node*/) {
  return {
      [](const Operands& in) { return Results{{0, call("Unsqueeze", {in[0], reshape(in[1], Ints{1})})}}; }};
}

Formula parse_pad(NodeParser& node) {
  return {[mode = attributes_of<std::string>(node, {"mode"})](const Operands& in) {
    return Results{{0, call("Pad", {in[0], reshape(in[1], Ints{-1}), in[2]}, mode)}};
  }};
}

Formula parse_range(NodeParser& /*node*/) {
  return {[](const Operands& in) {
    return Results{{0, call("Range", {in[0], in[1], in.has(2) ? in[2] : Term(1.0)})}};
  }};
}

Formula parse_unique(NodeParser& /*node*/) {
  return {[](const Operands& in) {
    Results results{{0, call("Unique", {in[0]}, {{"sorted", 0}})}};
    in.next_output();  // Where each value first occurs.
    for (const int output : {1, 2}) results.emplace(output, in.next_output());
    return results;
  }};
}

// The pads of a transposed convolution only crop its output. As in the standard, `auto_pad` overrides them.
Formula parse_dynamic_conv_transpose(NodeParser& node) {
  Attributes window = attributes_of<Ints>(node, {"dilations", "kernel_shape", "output_padding", "strides"});
  window = attributes_of<int64_t>(node, {"group"}, attributes_of<std::string>(node, {"auto_pad"}, window));
  const bool crops = node.has_input(2) && node.get<std::string>("auto_pad", "NOTSET") == "NOTSET";
  return {[=](const Operands& in) {
    const Term whole = call("ConvTranspose", {in[0], in[1], crops ? in.absent() : in[3]}, window);
    if (!crops) return Results{{0, whole}};
    const Term axes = call("Range", {Ints{2}, shape_of(shape_of(whole)), Ints{1}});
    const Term cropped = call("Pad", {whole, -in[2], in.absent(), axes});
    if (!in.has(3)) return Results{{0, cropped}};
    // The bias comes last, so that the cells which negative pads add get it too.
    const Term bias = reshape(in[3], call("Shape", {whole}, {{"start", 1}, {"end", 2}}));
    return Results{{0, cropped + call("Unsqueeze", {bias, axes - Ints{1}})}};
  }};
}

void infer_inverse(ShapeContext& node) {
  unify_like_input(node);
  if (const std::optional<Dims> x = shape_of_at_least(node.input(0), 2))
    node.unify(x->back(), x->end()[-2], "only a square matrix has an inverse");
}

UnfoldTensor parse_unfold(NodeParser& node) {
  return {node.get<int64_t>("dim", -1), parse_positive(node, "size"), parse_positive(node, "step", 1)};
}

void infer_unfold(const UnfoldTensor& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  if (!unify_rank_difference(y, x, 1)) return;
  const Dims from = *x.shape();
  const int axis = normalize_axis(op.axis, std::ssize(from));
  node.require_at_most(op.size, from[axis], "the window must fit in the input");
  Dims to = from;
  to[axis] = floor_div(from[axis] - op.size, op.step) + 1;
  to.emplace_back(op.size);
  y.unify_shape(to);
}

void infer_time_warping(ShapeContext& node) {
  const Port costs = node.input(0), path = node.output(0);
  costs.require_type(kFloats);
  path.unify_type(ElementType::Int32);
  const Dims sizes = path.with_rank(2);
  node.unify(sizes[0], 2, "a path is a list of rows and one of columns");
  const std::optional<Dims> matrix = shape_of_at_least(costs, 2);
  if (!matrix) return;
  for (const Dim size : std::span(*matrix).first(matrix->size() - 2))
    node.unify(size, 1, "the costs are one matrix");
  node.depends_on_data(sizes[1], 0, matrix->back() + matrix->end()[-2]);
}

CropAndResize parse_crop_and_resize(NodeParser& node) {
  return {node.choose<bool>("mode", {{"bilinear", false}, {"nearest", true}}),
          node.get<float>("extrapolation_value", 0)};
}

void infer_crop_and_resize(const CropAndResize& /*op*/, ShapeContext& node) {
  const Port images = node.input(0), boxes = node.input(1), indices = node.input(2), size = node.input(3);
  unify_types({images, boxes, node.output(0)}, kFloats);
  indices.require_type(kIndices);
  const Dims y = node.output(0).with_rank(4);
  unify_sizes(node, boxes, {y[0], 4}, "each crop has a box of four coordinates");
  unify_sizes(node, indices, {y[0]}, "each box has the index of its image");
  node.unify(y[1], images.with_rank(4)[1], "a crop has the channels of its image");
  unify_list_length(node, size, 2, "crop_size is a height and a width");
  const std::optional<Dims> sizes = size.elements();
  if (!sizes) return;
  for (int i = 0; i < 2; ++i) {
    node.require_at_most(1, (*sizes)[i], "crop_size must be positive");
    node.unify(y[2 + i], (*sizes)[i], "each crop is of crop_size");
  }
}

}  // namespace

Family utility_extensions() {
  return {
      {"com.microsoft.ConvTransposeWithDynamicPads",
       {1},
       inputs(2, 4),
       outputs(1),
       parse_dynamic_conv_transpose},
      {"com.microsoft.CropAndResize",
       {1},
       inputs(4),
       outputs(1),
       parse_crop_and_resize,
       infer_crop_and_resize},
      {"com.microsoft.DynamicTimeWarping", {1}, inputs(1), outputs(1), infer_time_warping},
      {"com.microsoft.ExpandDims", {1}, inputs(2), outputs(1), parse_expand_dims},
      {"com.microsoft.GatherND", {1}, inputs(2), outputs(1), parse_gather_nd},
      {"com.microsoft.GridSample", {1}, inputs(2), outputs(1), parse_grid_sample},
      {"com.microsoft.Inverse", {1}, inputs(1), outputs(1), infer_inverse},
      {"com.microsoft.Pad", {1}, inputs(2, 3), outputs(1), parse_pad},
      {"com.microsoft.Range", {1}, inputs(2, 3), outputs(1), parse_range},
      {"com.microsoft.Trilu", {1}, inputs(1, 2), outputs(1), parse_trilu},
      {"com.microsoft.UnfoldTensor", {1}, inputs(1), outputs(1), parse_unfold, infer_unfold},
      {"com.microsoft.Unique", {1}, inputs(1), outputs(1, 3), parse_unique},
  };
}

}  // namespace sardonyx::ops
