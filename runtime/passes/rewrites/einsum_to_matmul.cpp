// An Einsum becomes products of two operands at a time, from left to right: [batch..., M, K] times [batch...,
// K, N], with Transposes and Reshapes around them. The labels that both operands have are the batch or, if
// nothing else needs them, K. The left one's own are M, and the right one's N. A label that nothing needs
// beside its operand is summed over first.
#include <algorithm>

#include "core/type_set.h"
#include "ops/math/einsum.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

using ops::Labels;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels joined(Labels first, const Labels& second, const Labels& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

Term transposed(const Term& x, const Labels& from, const Labels& to) {
  Ints perm;
  for (const int label : to) perm.push_back(std::ranges::find(from, label) - from.begin());
  return from == to ? x : call("Transpose", {x}, {{"perm", perm}});
}

/// From [batch..., rows..., columns...] to [batch..., rows, columns].
Term as_matrices(const Term& x, int64_t batch, int64_t rows, int64_t columns) {
  if (rows == 1 && columns == 1) return x;
  return ops::reshape(x, ops::concat({sizes(x, 0, batch), call("ReduceProd", {sizes(x, batch, rows)}),
                                      call("ReduceProd", {sizes(x, batch + rows, columns)})}));
}

struct Operand {
  Term value;
  Labels labels;
  Shape shape;

  int64_t size_of(int label) const { return shape[std::ranges::find(labels, label) - labels.begin()]; }

  /// Einsum repeats an axis of size 1 even along K, which MatMul does not. Expand also refuses sizes that
  /// differ, which flattening them could hide.
  bool needs_expanding(const Labels& summed, const Operand& other) const {
    return std::ranges::any_of(summed, [&](int label) {
      const int64_t size = size_of(label), other_size = other.size_of(label);
      return size == 1 || size == ShapeHint::kVaries || (other_size > 1 && other_size != size);
    });
  }
};

bool repeats_a_label(const Operand& x) {
  return std::ranges::any_of(x.labels, [&](int label) { return std::ranges::count(x.labels, label) > 1; });
}

Operand summed_to(const Operand& x, const Labels& needed) {
  Operand sum{x.value, {}, {}};
  Ints axes;
  for (int axis = 0; axis < std::ssize(x.labels); ++axis) {
    if (has(needed, x.labels[axis])) {
      sum.labels.push_back(x.labels[axis]);
      sum.shape.push_back(x.shape[axis]);
    } else {
      axes.push_back(axis);
    }
  }
  if (!axes.empty()) sum.value = call("ReduceSum", {x.value, axes}, {{"keepdims", 0}});
  return sum;
}

int64_t broadcast_size(const Operand& left, const Operand& right, int label) {
  const int64_t a = has(left.labels, label) ? left.size_of(label) : 1,
                b = has(right.labels, label) ? right.size_of(label) : 1;
  return a == 1 ? b : b == 1 || a == b ? a : ShapeHint::kVaries;
}

struct Product {
  Operand result;
  Term matmul;
};

/// Each label of an operand must be `needed`, or be the other's too.
Product multiply(const Operand& left, const Operand& right, const Labels& needed) {
  Labels batch, m, n, k;
  for (const int label : needed) {
    Labels& group = !has(right.labels, label) ? m : !has(left.labels, label) ? n : batch;
    if ((has(left.labels, label) || has(right.labels, label)) && !has(group, label)) group.push_back(label);
  }
  for (const int label : left.labels) {
    if (!has(needed, label)) k.push_back(label);
  }
  const int64_t batches = std::ssize(batch), ms = std::ssize(m), ns = std::ssize(n), ks = std::ssize(k);

  const Term a = transposed(left.value, left.labels, joined(batch, m, k));
  const Term b = transposed(right.value, right.labels, joined(batch, k, n));
  const Term whole_a = left.needs_expanding(k, right) ? call("Expand", {a, sizes(b, batches, ks)}) : a;
  const Term whole_b = right.needs_expanding(k, left)
                           ? call("Expand", {b, ops::concat({sizes(a, batches + ms, ks), Ints(ns, 1)})})
                           : b;
  const Term product =
      call("MatMul", {as_matrices(whole_a, batches, ms, ks), as_matrices(whole_b, batches, ks, ns)});
  const Term spread =
      ms == 1 && ns == 1
          ? product
          : ops::reshape(product, ops::concat({sizes(product, 0, batches), sizes(a, batches, ms),
                                               sizes(b, batches + ks, ns)}));
  Operand result{spread, joined(batch, m, n), {}};
  for (const int label : result.labels) result.shape.push_back(broadcast_size(left, right, label));
  return {result, product};
}

Replacement contract(std::span<const Operand> operands, const Labels& result) {
  Operand total = operands.front();
  std::optional<Term> main;
  for (std::size_t i = 1; i < operands.size(); ++i) {
    const Operand& next = operands[i];
    Labels needed = result;
    for (const Operand& later : operands.subspan(i + 1)) needed = joined(std::move(needed), later.labels);
    const Operand left = summed_to(total, joined(needed, next.labels));
    const Product product = multiply(left, summed_to(next, joined(needed, left.labels)), needed);
    total = product.result;
    main = product.matmul;
  }
  total = summed_to(total, result);
  const Term ordered = transposed(total.value, total.labels, result);
  return {{ordered}, main.value_or(ordered)};
}

}  // namespace

void einsum_to_matmul(Rewriter& graph) {
  const Pattern einsum = op("Einsum", {any()});
  graph.replace(einsum, [&](const Match& m) -> Replacement {
    const Node& node = m.node(einsum);
    const auto& [terms, output] = node.op->as<ops::Einsum>();
    // Each is compared with all the others.
    constexpr int kMostOperands = 16;
    if (node.own_input_count() > kMostOperands) return keep("it has more than {} operands", kMostOperands);
    std::vector<Operand> operands;
    int ellipsis_rank = 0;
    for (int i = 0; i < node.own_input_count(); ++i) {
      const std::optional<Shape> shape = graph.shape(node.input(i));
      if (!shape) return keep("the rank of an operand is not known");
      const auto rank = static_cast<int>(shape->size());
      operands.push_back({graph[node.input(i)], terms[i].labels_for_rank(rank), *shape});
      ellipsis_rank = std::max(ellipsis_rank, rank - static_cast<int>(terms[i].letters.size()));
    }
    const Labels result = output.labels(ellipsis_rank);
    if (std::ranges::any_of(operands, repeats_a_label)) return keep("it takes a diagonal");
    if (operands.size() == 1 && operands[0].labels == result) return keep("it changes nothing");
    const bool only_reorders = operands.size() == 1 && operands[0].labels.size() == result.size();
    if (!only_reorders &&
        !TypeSet{ElementType::Float32, ElementType::Float64}.contains(graph.type(node.input(0))))
      return keep("it is not on float32 or float64");
    return contract(operands, result);
  });
}

}  // namespace sardonyx::passes
