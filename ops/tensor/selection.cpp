// Operators that pick elements by their values. Most give a size that depends on the data.
#include "ops/tensor/selection.h"

#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

TopK parse_top_k(NodeParser& node) {
  if (node.version() == 1) node.attribute_as_input("k", 1);
  return {.axis = node.get<int64_t>("axis", -1), .largest = node.flag("largest", true)};
}

void infer_top_k(const TopK& op, ShapeContext& node) {
  const Port x = node.input(0), k = node.input(1), values = node.output(0), indices = node.output(1);
  x.require_type(kNumbers);
  values.unify_type(x);
  indices.unify_type(ElementType::Int64);
  unify_list_length(node, k, 1, "K is one number");
  const auto rank = node.unify_ranks({x, values, indices});
  if (!rank) return;
  const int axis = normalize_axis(op.axis, *rank);
  const Dims from = *x.shape(), to = *values.shape();
  unify_other_axes(node, from, to, axis, "TopK keeps the other axes");
  if (const auto count = k.elements()) {
    require_sizes(node, *count);
    node.unify(to[axis], count->front(), "TopK gives K elements");
  } else if (from[axis] == 0) {
    return;  // The bound below would size the outputs with K never checked.
  }
  node.require_at_most(node.resolve(to[axis]), from[axis], "K cannot exceed the size of the axis");
  indices.unify_shape(values);
}

std::optional<Dim> size_of(Port tensor) {
  const auto shape = tensor.shape();
  return shape ? std::optional(product(*shape)) : std::nullopt;
}

void infer_non_zero(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.unify_value_type({.kind = ValueKind::Tensor});
  y.unify_type(ElementType::Int64);
  const Dims to = y.with_rank(2);
  if (const auto rank = x.rank()) node.unify(to[0], *rank, "NonZero gives a row for each axis");
  if (const auto rank = to[0].known()) x.with_rank(*rank);
  node.depends_on_data(to[1], 0, size_of(x));
}

/// How many slices there are to choose from, if that is known, and how many are chosen.
struct Choice {
  std::optional<Dim> offered;
  Dim chosen;
};

/// For an output that holds some of the input's slices along `axis`, or without one some of its elements.
std::optional<Choice> unify_choice(ShapeContext& node, std::optional<int64_t> given_axis) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  if (!given_axis) return Choice{.offered = size_of(x), .chosen = y.with_rank(1)[0]};
  const auto rank = node.unify_ranks({x, y});
  if (!rank) return std::nullopt;
  const int axis = normalize_axis(*given_axis, *rank);
  const Dims from = *x.shape(), to = *y.shape();
  unify_other_axes(node, from, to, axis, "the other axes are kept");
  return Choice{.offered = from[axis], .chosen = to[axis]};
}

Unique parse_unique(NodeParser& node) {
  return {.axis = node.find<int64_t>("axis"), .sorted = node.flag("sorted", true)};
}

void infer_unique(const Unique& op, ShapeContext& node) {
  const Port firsts = node.output(1), inverse = node.output(2), counts = node.output(3);
  for (const Port list : {firsts, inverse, counts}) {
    list.unify_type(ElementType::Int64);
    if (list) list.with_rank(1);
  }
  const auto choice = unify_choice(node, op.axis);
  if (!choice) return;
  node.depends_on_data(choice->chosen, min(choice->offered.value_or(0), 1), choice->offered);
  for (const Port list : {firsts, counts}) list.unify_shape({choice->chosen});
  if (choice->offered) inverse.unify_shape({*choice->offered});
}

Compress parse_compress(NodeParser& node) { return {.axis = node.find<int64_t>("axis")}; }

void infer_compress(const Compress& op, ShapeContext& node) {
  const Port condition = node.input(1);
  condition.unify_type(ElementType::Bool);
  const Dim length = condition.with_rank(1)[0];
  if (const auto choice = unify_choice(node, op.axis)) {
    node.depends_on_data(choice->chosen, 0, min(choice->offered.value_or(length), length));
  }
}

}  // namespace

Family selection_operators() {
  return {
      {"Compress", {9, 11, 28}, inputs(2), outputs(1), parse_compress, infer_compress},
      {"NonZero", {9, 13}, inputs(1), outputs(1), infer_non_zero},
      {"TopK", {1, 10, 11, 24}, inputs(2), outputs(1, 2), parse_top_k, infer_top_k},
      {"Unique", {11, 28}, inputs(1), outputs(1, 4), parse_unique, infer_unique},
  };
}

}  // namespace sardonyx::ops
