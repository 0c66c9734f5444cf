#include "ops/nn/sampling.h"

#include "ops/families.h"

namespace sardonyx::ops {
namespace {

GridSample parse_grid_sample(NodeParser& node) {
  using Padding = GridSample::Padding;
  return {
      .mode = node.choose<Interpolation>("mode", {{"linear", Interpolation::Linear},
                                                  {"nearest", Interpolation::Nearest},
                                                  {"cubic", Interpolation::Cubic},
                                                  {"bilinear", Interpolation::Linear},
                                                  {"bicubic", Interpolation::Cubic}}),
      .padding = node.choose<Padding>(
          "padding_mode",
          {{"zeros", Padding::Zeros}, {"border", Padding::Border}, {"reflection", Padding::Reflection}}),
      .align_corners = node.flag("align_corners"),
  };
}

// [N, C, H, W] sampled at [N, h, w, 2] is [N, C, h, w].
void infer_grid_sample(const GridSample& op, ShapeContext& node) {
  const Port x = node.input(0), grid = node.input(1), y = node.output(0);
  y.unify_type(x);
  x.require_type(kNumbers | kBool | kComplex | kString);
  if (op.mode != Interpolation::Nearest) x.require_type(kNumbers | kBool | kComplex);
  grid.require_type(kFloats);
  const std::optional<int> rank = node.unify_ranks({x, grid, y});
  if (!rank) return;
  if (*rank < 3)
    invalid_input("the input needs a batch, channels and a spatial axis, but has rank {}", *rank);

  const Dims input = x.with_rank(*rank), points = grid.with_rank(*rank);
  node.unify(points[0], input[0], "the input and the grid have one batch size");
  node.unify(points.back(), *rank - 2, "the grid has a coordinate for each spatial axis");
  Dims output{input[0], input[1]};
  output.insert(output.end(), points.begin() + 1, points.end() - 1);
  y.unify_shape(output);
}

AffineGrid parse_affine_grid(NodeParser& node) { return {node.flag("align_corners")}; }

// A theta of [N, 2, 3] and the size {N, C, H, W} give [N, H, W, 2].
void infer_affine_grid(const AffineGrid& /*op*/, ShapeContext& node) {
  const Port theta = node.input(0), size = node.input(1), grid = node.output(0);
  grid.unify_type(theta);
  theta.require_type(kFloats);
  size.unify_type(ElementType::Int64);
  const Dims matrices = theta.with_rank(3);
  node.unify(matrices[2], matrices[1] + 1, "theta has a column for each spatial axis and one for the shift");
  node.unify(size.with_rank(1)[0], matrices[1] + 2,
             "the size has a batch, channels and theta's spatial axes");
  if (const auto rank = grid.rank()) node.unify(matrices[1], *rank - 2, "the grid has theta's spatial axes");

  const std::optional<int64_t> spatial = node.resolve(matrices[1]).known();
  if (!spatial) return;
  if (*spatial != 2 && *spatial != 3)
    invalid_input("theta must be for 2 or 3 spatial axes, not {}", *spatial);
  const Dims output = grid.with_rank(*spatial + 2);
  node.unify(output[0], matrices[0], "the grid has theta's batch size");
  node.unify(output.back(), *spatial, "the grid has a coordinate for each spatial axis");
  if (std::optional<Dims> sizes = size.elements()) {
    sizes->erase(sizes->begin() + 1);
    sizes->emplace_back(*spatial);
    grid.unify_shape(*sizes);
  }
}

}  // namespace

Family sampling_operators() {
  return {
      {"AffineGrid", {20}, inputs(2), outputs(1), parse_affine_grid, infer_affine_grid},
      {"GridSample", {16, 20, 22}, inputs(2), outputs(1), parse_grid_sample, infer_grid_sample},
  };
}

}  // namespace sardonyx::ops
