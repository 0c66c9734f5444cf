// Operators of the default domain that the standard does not have: the experimental ones that it dropped at
// opset 10, and the copies that ONNX Runtime puts between devices.
#include "ops/extensions/experimental.h"

#include <algorithm>

#include "ops/extensions/families.h"
#include "ops/formula.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

Formula parse_affine(NodeParser& node) {
  return {[alpha = node.get<float>("alpha", 1), beta = node.get<float>("beta", 0)](const Operands& in) {
    return Results{{0, in[0] * alpha + beta}};
  }};
}

Formula parse_scale(NodeParser& node) {
  return {[scale = node.get<float>("scale", 1)](const Operands& in) { return Results{{0, in[0] * scale}}; }};
}

/// alpha * op(beta * x)
Formula parse_scaled(const NodeParser& node, std::string_view op) {
  return {[op, alpha = node.require<float>("alpha"), beta = node.require<float>("beta")](const Operands& in) {
    return Results{{0, call(op, {in[0] * beta}) * alpha}};
  }};
}

Formula parse_parametric_softplus(NodeParser& node) { return parse_scaled(node, "Softplus"); }
Formula parse_scaled_tanh(NodeParser& node) { return parse_scaled(node, "Tanh"); }

Formula parse_dynamic_slice(NodeParser& /*node*/) {
  return {[](const Operands& in) { return Results{{0, call("Slice", {in[0], in[1], in[2], in[3]})}}; }};
}

Formula parse_memcpy(NodeParser& /*node*/) {
  return {[](const Operands& in) { return Results{{0, in[0]}}; }};
}

ImageScaler parse_image_scaler(NodeParser& node) {
  return {node.get<float>("scale", 1), node.get<Floats>("bias", {})};
}

void infer_image_scaler(const ImageScaler& op, ShapeContext& node) {
  unify_like_input(node);
  const std::optional<Dims> x = shape_of_at_least(node.input(0), 2);
  if (x && !op.bias.empty()) node.unify((*x)[1], std::ssize(op.bias), "the bias has one value per channel");
}

Ints parse_sizes(const NodeParser& node, std::string_view name, std::size_t count) {
  Ints sizes = node.require<Ints>(name);
  if (sizes.size() != count || std::ranges::min(sizes) < 0)
    invalid_model("attribute \"{}\" must hold {} sizes that are not negative", name, count);
  return sizes;
}

Crop parse_crop(NodeParser& node) {
  enum : std::uint8_t { kLeft, kTop, kRight, kBottom };
  const Ints border = parse_sizes(node, "border", 4);
  Crop op{.before = {border[kTop], border[kLeft]}, .after = {border[kBottom], border[kRight]}};
  if (!node.get<Ints>("scale", {}).empty()) {
    const Ints size = parse_sizes(node, "scale", 2);
    op.size = {size[0], size[1]};
  }
  return op;
}

void infer_crop(const Crop& op, ShapeContext& node) {
  constexpr std::string_view kInside = "the crop must lie inside the image";
  unify_types({node.input(0), node.output(0)}, kFloats);
  Dims shape = node.input(0).with_rank(4);
  for (const int axis : {0, 1}) {
    Dim& size = shape[2 + axis];
    const Dim least = Dim(op.before[axis]) + (op.size ? (*op.size)[axis] : op.after[axis]);
    node.require_at_most(least, size, kInside);
    size = op.size ? Dim((*op.size)[axis]) : size - least;
  }
  unify_sizes(node, node.output(0), shape, "Crop takes off the borders");
}

}  // namespace

Family experimental_extensions() {
  return {
      {"Affine", {1}, inputs(1), outputs(1), parse_affine},
      {"Crop", {1}, inputs(1), outputs(1), parse_crop, infer_crop},
      {"DynamicSlice", {1}, inputs(3, 4), outputs(1), parse_dynamic_slice},
      {"ImageScaler", {1}, inputs(1), outputs(1), parse_image_scaler, infer_image_scaler},
      {"MemcpyFromHost", {1}, inputs(1), outputs(1), parse_memcpy},
      {"MemcpyToHost", {1}, inputs(1), outputs(1), parse_memcpy},
      {"ParametricSoftplus", {1}, inputs(1), outputs(1), parse_parametric_softplus},
      {"Scale", {1}, inputs(1), outputs(1), parse_scale},
      {"ScaledTanh", {1}, inputs(1), outputs(1), parse_scaled_tanh},
  };
}

}  // namespace sardonyx::ops
