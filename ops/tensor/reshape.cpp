// Operators that change or report a shape and leave the elements alone.
#include "ops/tensor/reshape.h"

#include <algorithm>
#include <limits>

#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

Reshape parse_reshape(NodeParser& node) {
  if (node.version() == 1) node.attribute_as_input("shape", 1);
  return {.allow_zero = node.flag("allowzero")};
}

/// Whether `other` is certainly 0 when `size` is, as 4*n is for n and n for 4*n.
bool is_zero_with(Dim other, Dim size) {
  if (other == 0 || floor_mod(other, size) == 0) return true;
  return floor_mod(size, other) == 0 && certainly_at_most(1, floor_div(size, other));
}

/// The size that one element of Reshape's target asks for. Empty for -1, and for what may yet be -1.
/// `copied` is the input's size along the same axis, or 0 where a 0 is not a copy.
std::optional<Dim> requested_size(Dim element, std::optional<Dim> copied) {
  if (certainly_at_most(1, element)) return element;
  if (!copied || !certainly_at_most(0, element)) return std::nullopt;
  if (element == 0) return copied;
  if (is_zero_with(*copied, element)) return element;
  // `copied` when the element is 0, and else the element.
  return max(element, *copied * (1 - element));
}

void check_target(const Reshape& op, ShapeContext& node, const Dims& target) {
  for (const Dim element : target) node.require_at_most(-1, element, "no size in the target may be below -1");
  const auto free_axes = std::ranges::count(target, Dim(-1));
  if (free_axes > 1) invalid_model("the target {} has more than one -1", to_string(target));
  if (free_axes == 1 && op.allow_zero && std::ranges::count(target, Dim(0)) > 0) {
    invalid_model("with allowzero, the target {} cannot have both a 0 and a -1", to_string(target));
  }
}

/// States every size that the target gives by itself, and returns the axes left for the element count.
std::vector<int> unify_requested_sizes(const Reshape& op, ShapeContext& node, const Dims& target) {
  const auto from = node.input(0).shape();
  const Dims to = node.output(0).with_rank(std::ssize(target));
  std::vector<int> open_axes;
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    std::optional<Dim> copied;
    if (op.allow_zero) {
      copied = 0;
    } else if (from && axis < std::ssize(*from)) {
      copied = (*from)[axis];
    } else if (from) {
      if (target[axis] == 0) invalid_model("the target copies axis {} of {}", axis, to_string(*from));
      copied = 0;
    }
    if (const auto size = requested_size(target[axis], copied)) {
      node.unify(to[axis], *size, "Reshape gives the sizes in its target");
    } else {
      open_axes.push_back(axis);
    }
  }
  return open_axes;
}

/// Removes the sizes that both shapes have, where that keeps their products equal. Beside a -1 this includes
/// a copied 0, so that an empty batch of [0, 2, 3] by {0, -1} is [0, 6].
void cancel_common_sizes(Dims& from, Dims& to, bool has_minus_one) {
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    auto match = from.end();
    if (has_minus_one && axis < from.size() && from[axis] == to[axis]) {
      match = from.begin() + axis;
    } else if (certainly_at_most(1, to[axis])) {
      match = std::ranges::find(from, to[axis]);
    }
    if (match != from.end()) *match = to[axis] = 1;
  }
}

void unify_element_counts(ShapeContext& node, const Dims& target, const std::vector<int>& open_axes) {
  constexpr std::string_view kWhy = "Reshape keeps the element count";
  auto from = node.input(0).shape();
  auto to = node.output(0).shape();
  if (!from || !to) return;
  if (open_axes.size() != 1) {
    cancel_common_sizes(*from, *to, /*has_minus_one=*/false);
    return node.unify(product(*from), product(*to), kWhy);
  }
  const bool is_minus_one = target[open_axes.front()] == -1;
  const Dim open_size = std::exchange((*to)[open_axes.front()], 1);
  cancel_common_sizes(*from, *to, is_minus_one);
  const Dim others = product(*to);
  if (is_minus_one && others == 0) {
    invalid_input("the -1 in the target {} could be any size, since another is 0", to_string(target));
  }
  if (is_minus_one || certainly_at_most(1, others)) {
    unify_multiple(node, product(*from), open_size, others, kWhy);
  }
}

// [10, 2, 5] by {10, 1, -1} is [10, 1, 10]: the element count fixes the one free axis, and just as well a
// free axis of the input when the output is known.
void infer_reshape(const Reshape& op, ShapeContext& node) {
  const Port x = node.input(0), shape = node.input(1), y = node.output(0);
  y.unify_type(x);
  if (const auto length = list_length(shape)) y.with_rank(*length);
  if (const auto rank = y.rank())
    unify_list_length(node, shape, *rank, "the target has a size for each axis");
  const auto target = shape.elements();
  if (!target) return;
  check_target(op, node, *target);
  unify_element_counts(node, *target, unify_requested_sizes(op, node, *target));
  carry_elements(x, y);
}

Flatten parse_flatten(NodeParser& node) { return {.axis = node.get<int64_t>("axis", 1)}; }

void infer_flatten(const Flatten& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  const Dims to = y.with_rank(2);
  if (op.axis == 0) node.unify(to[0], 1, "Flatten at axis 0 gives one row");
  const auto from = x.shape();
  if (!from) return;
  const int64_t rank = std::ssize(*from);
  const int64_t axis = op.axis == rank ? rank : normalize_axis(op.axis, rank);
  y.unify_shape({product(std::span(*from).first(axis)), product(std::span(*from).subspan(axis))});
  carry_elements(x, y);
}

void upgrade_axes(NodeParser& node) {
  if (node.version() < 13) node.attribute_as_input("axes", 1);
}

/// States that `wide` is `narrow` with axes of size 1 at `axes`.
void unify_unit_axes(ShapeContext& node, Port wide, Port narrow, Port axes) {
  const auto count = list_length(axes);
  if (!count || !unify_rank_difference(wide, narrow, *count)) return;
  const auto given = axes.integers();
  if (!given) return;
  const Dims sizes = *wide.shape();
  const std::vector<int> unit_axes = normalize_axes(*given, std::ssize(sizes));
  Dims kept;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (std::ranges::count(unit_axes, axis) == 0) {
      kept.push_back(sizes[axis]);
    } else {
      node.unify(sizes[axis], 1, "an axis that is added or removed has size 1");
    }
  }
  narrow.unify_shape(kept);
}

// Without axes, a size that may or may not be 1 leaves the rank open, unless the output's rank settles it.
void squeeze_every_unit_axis(ShapeContext& node, Port x, Port y) {
  auto sizes = x.shape();
  if (!sizes) return;
  const auto may_go = [](Dim size) { return may_equal(size, 1); };
  std::erase(*sizes, Dim(1));
  const auto open = std::ranges::count_if(*sizes, may_go);
  if (open > 0 && y.rank() != std::ssize(*sizes)) {
    if (y.rank() != std::ssize(*sizes) - open) return;
    const Dims candidates = *sizes;
    std::erase_if(*sizes, may_go);
    for (const Dim size : candidates) {
      if (may_go(size)) node.unify(size, 1, "Squeeze removes only axes of size 1");
    }
  }
  y.unify_shape(*sizes);
}

void infer_squeeze(ShapeContext& node) {
  const Port x = node.input(0), axes = node.input(1), y = node.output(0);
  y.unify_type(x);
  if (axes) {
    // A scalar is sized by its rank alone, and would then become a view with the axes never checked.
    if (const auto count = list_length(axes); count && count == x.rank() && !axes.integers()) return;
    unify_unit_axes(node, x, y, axes);
  } else {
    squeeze_every_unit_axis(node, x, y);
  }
  carry_elements(x, y);
}

void infer_unsqueeze(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  unify_unit_axes(node, y, x, node.input(1));
  carry_elements(x, y);
}

void infer_identity(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_fact(x.fact());
  if (y.value_type().kind != ValueKind::Tensor) return;
  x.unify_type(y);
  x.unify_shape(y);
}

constexpr int64_t kLastAxis = std::numeric_limits<int64_t>::max();

ShapeOf parse_shape(NodeParser& node) {
  return {.start = node.get<int64_t>("start", 0), .end = node.get<int64_t>("end", kLastAxis)};
}

void infer_shape(const ShapeOf& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.unify_value_type({.kind = ValueKind::Tensor});
  y.unify_type(ElementType::Int64);
  const auto length = y.with_rank(1)[0].known();
  if (length && op.start == 0 && op.end == kLastAxis) x.with_rank(*length);
  const auto sizes = x.shape();
  if (!sizes) return;
  const auto [first, end] = op.axes(std::ssize(*sizes));
  y.unify_shape({end - first});
  y.unify_elements(Dims(sizes->begin() + first, sizes->begin() + end));
}

void infer_size(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.unify_value_type({.kind = ValueKind::Tensor});
  y.unify_type(ElementType::Int64);
  y.with_rank(0);
  if (const auto sizes = x.shape()) y.unify_elements({product(*sizes)});
}

}  // namespace

std::pair<int64_t, int64_t> ShapeOf::axes(int64_t rank) const {
  const auto clamp = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  return {clamp(start), std::max(clamp(start), clamp(end))};
}

Family reshape_operators() {
  constexpr OperatorTraits kView{.view = true};
  return {
      {"Flatten", {1, 9, 11, 13, 21, 23, 24, 25}, inputs(1), outputs(1), parse_flatten, infer_flatten, kView},
      {"Identity", {1, 13, 14, 16, 19, 21, 23, 24, 25}, inputs(1), outputs(1), infer_identity, kView},
      {"Reshape",
       {1, 5, 13, 14, 19, 21, 23, 24, 25},
       inputs(2),
       outputs(1),
       parse_reshape,
       infer_reshape,
       kView},
      {"Shape", {1, 13, 15, 19, 21, 23, 24, 25}, inputs(1), outputs(1), parse_shape, infer_shape},
      {"Size", {1, 13, 19, 21, 23, 24, 25}, inputs(1), outputs(1), infer_size},
      {"Squeeze", {1, 11, 13, 21, 23, 24, 25}, inputs(1, 2), outputs(1), upgrade_axes, infer_squeeze, kView},
      {"Unsqueeze", {1, 11, 13, 21, 23, 24, 25}, inputs(2), outputs(1), upgrade_axes, infer_unsqueeze, kView},
  };
}

}  // namespace sardonyx::ops
