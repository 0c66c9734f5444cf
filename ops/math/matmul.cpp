#include "ops/math/matmul.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

constexpr std::string_view kInnerSizes = "the inner sizes of a product must agree";
constexpr std::string_view kRows = "a product has the rows of its left operand";
constexpr std::string_view kColumns = "a product has the columns of its right operand";

constexpr TypeSet kProductTypes =
    kFloats | TypeSet{ElementType::Int32, ElementType::Int64, ElementType::UInt32, ElementType::UInt64};

/// States the rank of `operand` where that of the other operand and of the result leave only one.
void deduce_rank(Port operand, Port other, Port result) {
  const std::optional<int> other_rank = other.rank(), result_rank = result.rank();
  if (operand.rank() || !other_rank || !result_rank) return;
  if (*other_rank == 1) {
    operand.with_rank(*result_rank + 1);
  } else if (*result_rank < *other_rank) {
    operand.with_rank(1);
  } else if (*result_rank > *other_rank || *result_rank == 2) {
    operand.with_rank(*result_rank);
  }
}

Dims batch_of(const Dims& operand) {
  return {operand.begin(), operand.end() - std::min<int64_t>(std::ssize(operand), 2)};
}

void infer_matmul(ShapeContext& node) {
  unify_types({node.input(0), node.input(1), node.output(0)}, kProductTypes);
  unify_product(node, node.input(0), node.input(1));
}

/// A scale or zero point may vary along any axis of its operand but the one that is summed over. A vector
/// runs along the rows of the left operand, or the columns of the right.
void require_constant_along_depth(ShapeContext& node, Port parameter, Port operand, Side side) {
  std::optional<Dims> shape = parameter.shape(), target = operand.shape();
  if (!shape || !target) return;
  if (target->size() == 1) return require_single(node, parameter, "a vector has one scale and zero point");
  target->end()[side == Side::Left ? -1 : -2] = 1;
  if (side == Side::Left && shape->size() == 1) shape->emplace_back(1);
  node.require_broadcasts_to(*shape, *target);
}

void infer_matmul_integer(ShapeContext& node) {
  unify_integer_product_types(node);
  unify_product(node, node.input(0), node.input(1));
  require_constant_along_depth(node, node.input(2), node.input(0), Side::Left);
  require_constant_along_depth(node, node.input(3), node.input(1), Side::Right);
}

void infer_qlinear_matmul(ShapeContext& node) {
  constexpr TypeSet kFloat8s{ElementType::Float8E4M3FN, ElementType::Float8E4M3FNUZ, ElementType::Float8E5M2,
                             ElementType::Float8E5M2FNUZ};
  unify_quantized_types(node, kBytes | kFloat8s, kFloats);
  unify_product(node, node.input(0), node.input(3));
  for (const int parameter : {1, 2}) {
    require_constant_along_depth(node, node.input(parameter), node.input(0), Side::Left);
    require_constant_along_depth(node, node.input(3 + parameter), node.input(3), Side::Right);
  }
}

// `broadcast`, before opset 7, only permits what later versions always do.
Gemm parse_gemm(NodeParser& node) {
  return {node.get<float>("alpha", 1), node.get<float>("beta", 1), node.flag("transA"), node.flag("transB"),
          node.version() >= 29};
}

void infer_gemm(const Gemm& op, ShapeContext& node) {
  const Port left = node.input(0), result = node.output(0);
  unify_types({left, node.input(1), node.input(2), result}, kProductTypes);
  Dims b = node.input(1).with_rank(2);
  if (op.transpose_b) std::swap(b[0], b[1]);
  if (!op.takes_any_rank) left.with_rank(2);
  node.unify_ranks({left, result});
  std::optional<Dims> a = shape_of_at_least(left, 1);
  if (!a) return;
  if (op.transpose_a && a->size() > 1) std::swap(a->back(), a->end()[-2]);
  node.unify(a->back(), b[0], kInnerSizes);
  const Dims y = *result.shape();
  for (std::size_t axis = 0; axis + 1 < y.size(); ++axis) node.unify(y[axis], (*a)[axis], kRows);
  node.unify(y.back(), b[1], kColumns);
  if (const std::optional<Dims> c = node.input(2).shape()) node.require_broadcasts_to(*c, *result.shape());
}

GroupedMatMul parse_grouped_matmul(NodeParser& node) { return {node.flag("transB")}; }

void infer_grouped_matmul(const GroupedMatMul& op, ShapeContext& node) {
  const Port groups = node.input(2), bias = node.input(3);
  unify_types({node.input(0), node.input(1), bias, node.output(0)}, kFloats);
  groups.require_type(kIndices);
  const Dims x = node.input(0).with_rank(2), chosen = groups.with_rank(2);
  Dims w = node.input(1).with_rank(3);
  if (op.transpose_b) std::swap(w[1], w[2]);
  node.unify(x[1], w[1], kInnerSizes);
  node.unify(chosen[0], x[0], "each row selects its own groups");
  unify_sizes(node, bias, {w[0], w[2]}, "the bias has a row for each group");
  node.output(0).unify_shape({x[0], chosen[1], w[2]});
}

void infer_det(ShapeContext& node) {
  const Port input = node.input(0), output = node.output(0);
  unify_types({input, output}, kFloats);
  if (const std::optional<int> rank = output.rank()) input.with_rank(*rank + 2);
  const std::optional<Dims> x = shape_of_at_least(input, 2);
  if (!x) return;
  node.unify(x->end()[-2], x->back(), "only a square matrix has a determinant");
  output.unify_shape(batch_of(*x));
}

}  // namespace

void unify_product(ShapeContext& node, Port left, Port right) {
  const Port result = node.output(0);
  deduce_rank(left, right, result);
  deduce_rank(right, left, result);
  const std::optional<Dims> a = shape_of_at_least(left, 1), b = shape_of_at_least(right, 1);
  if (!a || !b) return;
  const bool has_rows = a->size() > 1, has_columns = b->size() > 1;
  node.unify(a->back(), b->end()[has_columns ? -2 : -1], kInnerSizes);

  const std::vector<Dims> batches{batch_of(*a), batch_of(*b)};
  const int64_t batch_rank = std::max(std::ssize(batches[0]), std::ssize(batches[1]));
  const Dims y = result.with_rank(batch_rank + (has_rows ? 1 : 0) + (has_columns ? 1 : 0));
  if (has_rows) node.unify(y[batch_rank], a->end()[-2], kRows);
  if (has_columns) node.unify(y.back(), b->back(), kColumns);
  node.unify_broadcast(Dims(y.begin(), y.begin() + batch_rank), batches);
}

Family matmul_operators() {
  return {
      {"MatMul", {1, 9, 13}, inputs(2), outputs(1), infer_matmul},
      {"Gemm", {1, 6, 7, 9, 11, 13, 29}, inputs(2, 3), outputs(1), parse_gemm, infer_gemm},
      {"GroupedMatMul", {29}, inputs(3, 4), outputs(1), parse_grouped_matmul, infer_grouped_matmul},
      {"MatMulInteger", {10}, inputs(2, 4), outputs(1), infer_matmul_integer},
      {"QLinearMatMul", {10, 21}, inputs(8), outputs(1), infer_qlinear_matmul},
      {"Det", {11, 22}, inputs(1), outputs(1), infer_det},
  };
}

}  // namespace sardonyx::ops
