#include "ops/math/reduction.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/families.h"
#include "ops/math/elementwise.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kOrdered = kNumbers | kBool;

void unify_reduced_ranks(Port x, Port y, int64_t removed) {
  if (const std::optional<int> rank = x.rank()) {
    if (removed > *rank)
      invalid_input("cannot reduce {} of the {} axes of {}", removed, *rank, to_string(*x.shape()));
    y.with_rank(*rank - removed);
  } else if (y.rank()) {
    x.with_rank(*y.rank() + removed);
  }
}

/// Every size of the output is 1 or one of the input's, so they flow backwards as well.
void unify_reduced_shape(const Reduce& op, const Ints& listed, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  if (listed.empty() && !op.noop_with_empty_axes && !op.keep_dims) return y.unify_shape(Dims{});
  unify_reduced_ranks(x, y, op.keep_dims ? 0 : std::ssize(listed));
  const std::optional<Dims> input = x.shape();
  if (!input) return;

  const AxisSet reduced = op.reduced_axes(listed, static_cast<int>(input->size()));
  Dims output;
  for (std::size_t axis = 0; axis < input->size(); ++axis) {
    if (!reduced[axis]) {
      output.push_back((*input)[axis]);
    } else if (op.keep_dims) {
      output.emplace_back(1);
    }
  }
  y.unify_shape(output);
}

/// Empty for an absent or empty input, and nothing while the axes are not known.
std::optional<Ints> listed_axes(Port axes) {
  if (!axes || axes.shape() == Dims{0}) return Ints{};
  return axes.integers();
}

void unify_without_axes(const Reduce& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  if (!op.keep_dims) {
    if (const std::optional<int64_t> count = followed_size(node.input(1)); count > 0)
      unify_reduced_ranks(x, y, *count);
    return;
  }
  if (!node.unify_ranks({x, y})) return;
  const Dims input = *x.shape(), output = *y.shape();
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (input[axis] == 1 || !may_equal(output[axis], 1)) {
      node.unify(output[axis], input[axis], "an axis is either kept or reduced to 1");
    }
  }
}

Reduce parse_reduce(NodeParser& node) {
  node.attribute_as_input("axes", 1);
  return {.keep_dims = node.flag("keepdims", true),
          .noop_with_empty_axes = node.flag("noop_with_empty_axes")};
}

template <const TypeSet& Allowed>
void infer_reduce(const Reduce& op, ShapeContext& node) {
  const Port axes = node.input(1);
  unify_operand_types(std::array{node.input(0), node.output(0)}, Allowed);
  axes.require_type(kIndices);
  if (axes.rank() > 1) invalid_input("the axes must be a list, but have shape {}", to_string(*axes.shape()));
  if (const std::optional<Ints> listed = listed_axes(axes)) return unify_reduced_shape(op, *listed, node);
  unify_without_axes(op, node);
}

/// Also follows a small integer tensor that is reduced to one number, as when a shape becomes an element
/// count.
template <const TypeSet& Allowed, Dim (*Combine)(Dim, Dim)>
void infer_fold(const Reduce& op, ShapeContext& node) {
  infer_reduce<Allowed>(op, node);
  const Port x = node.input(0), y = node.output(0);
  if (followed_size(y) != 1 || followed_size(x).value_or(0) == 0 || !listed_axes(node.input(1))) return;
  const std::optional<Dims> elements = x.elements();
  if (!elements) return;
  const auto fold = [](std::span<const Dim> values) -> std::optional<Dim> {
    return std::accumulate(values.begin() + 1, values.end(), values[0], Combine);
  };
  if (const std::optional<Dim> total = apply_or_give_up(fold, *elements)) y.unify_elements({*total});
}

ArgExtreme parse_arg_extreme(NodeParser& node) {
  return {.axis = node.get<int64_t>("axis", 0),
          .keep_dims = node.flag("keepdims", true),
          .select_last_index = node.flag("select_last_index")};
}

void infer_arg_extreme(const ArgExtreme& op, ShapeContext& node) {
  node.input(0).require_type(kNumbers);
  node.output(0).unify_type(ElementType::Int64);
  unify_reduced_shape({.keep_dims = op.keep_dims}, {op.axis}, node);
}

Cumulative parse_cumulative(NodeParser& node) {
  return {.exclusive = node.flag("exclusive"), .reverse = node.flag("reverse")};
}

void infer_cumulative(const Cumulative&, ShapeContext& node) {
  unify_unary(node, kNumbers);
  node.input(1).require_type(kIndices);
  require_single_element(node, node.input(1), "the axis is one number");
}

LogCumSumExp parse_log_cum_sum_exp(NodeParser& node) { return {node.get<int64_t>("axis", 0)}; }

void infer_log_cum_sum_exp(const LogCumSumExp& op, ShapeContext& node) {
  unify_unary(node, kFloats);
  if (const std::optional<int> rank = node.input(0).rank()) normalize_axis(op.axis, *rank);
}

}  // namespace

AxisSet Reduce::reduced_axes(std::span<const int64_t> listed, int rank) const {
  AxisSet reduced;
  for (int axis = 0; axis < rank; ++axis) reduced[axis] = listed.empty() && !noop_with_empty_axes;
  for (const int axis : normalize_axes(listed, rank)) reduced.set(axis);
  return reduced;
}

Family reduction_operators() {
  const Arity operands = inputs(1, 2), one = outputs(1);
  return {
      {"ReduceSum", {1, 11, 13}, operands, one, parse_reduce, infer_fold<kNumbers, operator+ >},
      {"ReduceProd", {1, 11, 13, 18}, operands, one, parse_reduce, infer_fold<kNumbers, operator*>},
      {"ReduceMin", {1, 11, 12, 13, 18, 20}, operands, one, parse_reduce, infer_fold<kOrdered, min>},
      {"ReduceMax", {1, 11, 12, 13, 18, 20}, operands, one, parse_reduce, infer_fold<kOrdered, max>},
      {"ReduceMean", {1, 11, 13, 18}, operands, one, parse_reduce, infer_reduce<kNumbers>},
      {"ReduceL1", {1, 11, 13, 18}, operands, one, parse_reduce, infer_reduce<kNumbers>},
      {"ReduceL2", {1, 11, 13, 18}, operands, one, parse_reduce, infer_reduce<kNumbers>},
      {"ReduceSumSquare", {1, 11, 13, 18}, operands, one, parse_reduce, infer_reduce<kNumbers>},
      {"ReduceLogSum", {1, 11, 13, 18, 28}, operands, one, parse_reduce, infer_reduce<kNumbers>},
      {"ReduceLogSumExp", {1, 11, 13, 18, 28}, operands, one, parse_reduce, infer_reduce<kNumbers>},
      {"ArgMax", {1, 11, 12, 13}, inputs(1), one, parse_arg_extreme, infer_arg_extreme},
      {"ArgMin", {1, 11, 12, 13}, inputs(1), one, parse_arg_extreme, infer_arg_extreme},
      {"CumSum", {11, 14}, inputs(2), one, parse_cumulative, infer_cumulative},
      {"CumProd", {26}, inputs(2), one, parse_cumulative, infer_cumulative},
      {"LogCumSumExp", {29}, inputs(1), one, parse_log_cum_sum_exp, infer_log_cum_sum_exp},
  };
}

}  // namespace sardonyx::ops
