// Operators that reorder or repeat elements in a regular pattern.
#include "ops/tensor/rearrange.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

Transpose parse_transpose(NodeParser& node) {
  const Ints perm = node.get<Ints>("perm", {});
  if (!std::ranges::is_permutation(first_axes(std::ssize(perm)), perm)) {
    invalid_model("perm {} must name each axis from 0 to {} once", to_string(perm), perm.size() - 1);
  }
  return {perm};
}

void infer_transpose(const Transpose& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  if (!op.perm.empty()) x.with_rank(std::ssize(op.perm));
  const auto rank = node.unify_ranks({x, y});
  if (!rank) return;
  const Ints order = op.order(*rank);
  const Dims from = *x.shape(), to = *y.shape();
  for (int axis = 0; axis < *rank; ++axis) node.unify(to[axis], from[order[axis]], "Transpose keeps sizes");
  carry_elements(x, y, [&](StridedView& view) { view.permute(order); });
}

void infer_expand(ShapeContext& node) {
  const Port x = node.input(0), shape = node.input(1), y = node.output(0);
  y.unify_type(x);
  const auto length = list_length(shape);
  if (!length) return;
  if (y.rank() > length) x.with_rank(*y.rank());
  const auto from = x.shape();
  if (!from) return;
  const Dims to = y.with_rank(std::max(*length, std::ssize(*from)));
  const auto target = shape.elements();
  if (!target) return;
  require_sizes(node, *target);
  node.unify_broadcast(to, {*from, *target});
  carry_elements(x, y, [&](StridedView& view) { view.broadcast_to(*concrete_shape(y)); });
}

Tile parse_tile(NodeParser& node) {
  const bool along_one_axis = node.version() == 1;
  if (node.has_input(2) != along_one_axis) invalid_model("needs {} inputs", along_one_axis ? 3 : 2);
  return {along_one_axis};
}

std::optional<Dims> repeats_along_one_axis(ShapeContext& node, int rank) {
  for (const int i : {1, 2}) require_single_element(node, node.input(i), "tiles and axis are scalars");
  if (rank == 0) invalid_input("a scalar has no axis to repeat along");
  const auto count = whole_numbers(node.input(1)), axis = whole_numbers(node.input(2));
  if (!count || !axis || !axis->front().is_known()) return std::nullopt;
  Dims repeats(rank, 1);
  repeats[normalize_axis(*axis->front().known(), rank)] = count->front();
  return repeats;
}

std::optional<Dims> repeats_along_every_axis(ShapeContext& node, int rank) {
  unify_list_length(node, node.input(1), rank, "Tile needs a count for each axis");
  return node.input(1).elements();
}

void infer_tile(const Tile& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  if (const auto length = op.along_one_axis ? std::nullopt : list_length(node.input(1))) x.with_rank(*length);
  const auto rank = node.unify_ranks({x, y});
  if (!rank) return;
  const auto repeats = (op.along_one_axis ? repeats_along_one_axis : repeats_along_every_axis)(node, *rank);
  if (!repeats) return;
  require_sizes(node, *repeats);
  const Dims from = *x.shape(), to = *y.shape();
  for (int axis = 0; axis < *rank; ++axis) {
    node.unify(to[axis], from[axis] * (*repeats)[axis], "Tile multiplies each size by its count");
  }
  carry_elements(x, y, [&](StridedView& view) { view.tile_to(*concrete_shape(y)); });
}

DepthToSpace parse_depth_to_space(NodeParser& node) {
  const auto block = node.require<int64_t>("blocksize");
  if (block < 1) invalid_model("blocksize must be positive, but is {}", block);
  return {.block = block, .channel_first = node.choose<bool>("mode", {{"DCR", false}, {"CRD", true}})};
}

/// [n, c*block*block, h, w] and [n, c, h*block, w*block].
void unify_depth_and_space(ShapeContext& node, Port deep_port, Port wide_port, Dim block) {
  wide_port.unify_type(deep_port);
  const Dims deep = deep_port.with_rank(4), wide = wide_port.with_rank(4);
  node.unify(deep[0], wide[0], "the batch size is kept");
  unify_multiple(node, deep[1], wide[1], block * block, "the channels must divide into square blocks");
  for (const int axis : {2, 3}) {
    unify_multiple(node, wide[axis], deep[axis], block, "height and width must divide into blocks");
  }
}

void infer_depth_to_space(const DepthToSpace& op, ShapeContext& node) {
  unify_depth_and_space(node, node.input(0), node.output(0), op.block);
}

void infer_space_to_depth(const DepthToSpace& op, ShapeContext& node) {
  unify_depth_and_space(node, node.output(0), node.input(0), op.block);
}

ReverseSequence parse_reverse_sequence(NodeParser& node) {
  const auto batch = node.get<int64_t>("batch_axis", 1), time = node.get<int64_t>("time_axis", 0);
  if (std::min(batch, time) != 0 || std::max(batch, time) != 1) {
    invalid_model("batch_axis and time_axis must be 0 and 1 in either order, but are {} and {}", batch, time);
  }
  return {.batch_axis = static_cast<int>(batch), .time_axis = static_cast<int>(time)};
}

/// For an output like the first input, which has at least two axes. Returns their shape.
std::optional<Dims> unify_like_matrices(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  y.unify_shape(x);
  auto shape = x.shape();
  if (shape && shape->size() < 2) invalid_input("needs at least two axes, but has {}", to_string(*shape));
  return shape;
}

void infer_reverse_sequence(const ReverseSequence& op, ShapeContext& node) {
  const Port lengths = node.input(1);
  lengths.require_type(kIndices);
  const Dim count = lengths.with_rank(1)[0];
  if (const auto shape = unify_like_matrices(node)) {
    node.unify(count, (*shape)[op.batch_axis], "each sequence of the batch needs a length");
  }
}

Trilu parse_trilu(NodeParser& node) { return {.upper = node.flag("upper", true)}; }

void infer_trilu(const Trilu&, ShapeContext& node) {
  unify_like_matrices(node);
  node.input(1).require_type(kIndices);
  require_single_element(node, node.input(1), "k is a scalar");
}

}  // namespace

Ints Transpose::order(int rank) const {
  if (!perm.empty()) return perm;
  Ints reversed = first_axes(rank);
  std::ranges::reverse(reversed);
  return reversed;
}

Family rearrange_operators() {
  return {
      {"DepthToSpace", {1, 11, 13, 28}, inputs(1), outputs(1), parse_depth_to_space, infer_depth_to_space},
      {"Expand", {8, 13}, inputs(2), outputs(1), infer_expand},
      {"ReverseSequence", {10, 28}, inputs(2), outputs(1), parse_reverse_sequence, infer_reverse_sequence},
      {"SpaceToDepth", {1, 13, 28}, inputs(1), outputs(1), parse_depth_to_space, infer_space_to_depth},
      {"Tile", {1, 6, 13}, inputs(2, 3), outputs(1), parse_tile, infer_tile},
      {"Transpose", {1, 13, 21, 23, 24, 25}, inputs(1), outputs(1), parse_transpose, infer_transpose},
      {"Trilu", {14}, inputs(1, 2), outputs(1), parse_trilu, infer_trilu},
  };
}

}  // namespace sardonyx::ops
