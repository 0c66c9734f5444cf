#include "ops/nn/pooling.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

double parse_exponent(const NodeParser& node) {
  if (node.version() > 1) return static_cast<double>(parse_positive(node, "p", 2));
  const float p = node.get<float>("p", 2);
  if (!(p > 0)) invalid_model("attribute \"p\" must be positive, but is {}", p);
  return p;
}

WindowAttributes with_kernel(WindowAttributes window) {
  if (window.kernel.empty()) invalid_model("attribute \"kernel_shape\" is missing");
  return window;
}

Pool parse_pool(NodeParser& node) {
  WindowAttributes window = with_kernel(parse_window(node));
  window.ceil_mode = node.flag("ceil_mode");
  return {.window = std::move(window),
          .count_include_pad = node.flag("count_include_pad"),
          .column_major = node.flag("storage_order"),
          .p = parse_exponent(node)};
}

Pool parse_global_pool(NodeParser& node) { return {.p = parse_exponent(node)}; }

Pool parse_max_unpool(NodeParser& node) { return {.window = with_kernel(parse_transposed_window(node))}; }

void unify_planes(ShapeContext& node, const Dims& x, const Dims& y) {
  node.unify(y[0], x[0], "pooling keeps the batch size");
  node.unify(y[1], x[1], "pooling keeps the channels");
}

void unify_pooled(const Pool& op, ShapeContext& node) {
  const int rank = *op.window.rank + 2;
  const Dims x = node.input(0).with_rank(rank), y = node.output(0).with_rank(rank);
  unify_planes(node, x, y);
  unify_window(op.window, node, spatial(x), to_dims(op.window.kernel), spatial(y));
}

void infer_pool(const Pool& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFloats);
  unify_pooled(op, node);
}

void infer_max_pool(const Pool& op, ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFloats | kBytes);
  unify_pooled(op, node);
  node.output(1).unify_type(ElementType::Int64);
  node.output(1).unify_shape(node.output(0));
}

void infer_global_pool(const Pool&, ShapeContext& node) {
  const Port input = node.input(0), output = node.output(0);
  unify_types({input, output}, kFloats);
  node.unify_ranks({input, output});
  std::optional<Dims> shape = shape_of_at_least(input, 2);
  if (!shape) return;
  std::fill(shape->begin() + 2, shape->end(), 1);
  output.unify_shape(*shape);
}

void infer_max_unpool(const Pool& op, ShapeContext& node) {
  const Port input = node.input(0), indices = node.input(1), shape = node.input(2), output = node.output(0);
  unify_types({input, output}, kFloats);
  indices.unify_type(ElementType::Int64);
  indices.unify_shape(input);
  if (!shape) return unify_pooled(op, node);

  const int rank = *op.window.rank + 2;
  shape.unify_type(ElementType::Int64);
  unify_sizes(node, shape, {rank}, "output_shape has a size for each axis");
  const Dims x = input.with_rank(rank);
  unify_planes(node, x, output.with_rank(rank));
  if (const std::optional<Dims> sizes = shape.elements()) output.unify_shape(*sizes);
}

}  // namespace

Family pooling_operators() {
  return {
      {"MaxPool", {1, 8, 10, 11, 12, 22}, inputs(1), outputs(1, 2), parse_pool, infer_max_pool},
      {"AveragePool", {1, 7, 10, 11, 19, 22}, inputs(1), outputs(1), parse_pool, infer_pool},
      {"LpPool", {1, 2, 11, 18, 22}, inputs(1), outputs(1), parse_pool, infer_pool},
      {"GlobalMaxPool", {1, 22}, inputs(1), outputs(1), parse_global_pool, infer_global_pool},
      {"GlobalAveragePool", {1, 22}, inputs(1), outputs(1), parse_global_pool, infer_global_pool},
      {"GlobalLpPool", {1, 2, 22}, inputs(1), outputs(1), parse_global_pool, infer_global_pool},
      {"MaxUnpool", {9, 11, 22}, inputs(2, 3), outputs(1), parse_max_unpool, infer_max_unpool},
  };
}

}  // namespace sardonyx::ops
