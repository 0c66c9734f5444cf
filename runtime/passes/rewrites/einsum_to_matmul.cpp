// An Einsum of two operands becomes [batch..., M, K] times [batch..., K, N], with Transposes and Reshapes
// around it. The labels that both operands have are the batch or, if the result lacks them, K. The left one's
// own are M, and the right one's N. One that only reorders a single operand becomes a Transpose.
#include <algorithm>

#include "core/type_set.h"
#include "ops/math/einsum.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

using ops::Labels;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels joined(Labels first, const Labels& second, const Labels& third) {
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

Replacement reorder(const Operand& x, const Labels& result) {
  if (x.labels == result || !std::ranges::is_permutation(x.labels, result))
    return keep("it has one operand, and is no Transpose");
  return transposed(x.value, x.labels, result);
}

Replacement multiply(const Operand& left, const Operand& right, const Labels& result) {
  Labels batch, m, n, k;
  for (const int label : result)
    (!has(right.labels, label) ? m : !has(left.labels, label) ? n : batch).push_back(label);
  for (const int label : left.labels) {
    if (!has(result, label) && has(right.labels, label) && !has(k, label)) k.push_back(label);
  }
  if (joined(batch, m, k).size() != left.labels.size() || joined(batch, k, n).size() != right.labels.size())
    return keep("it takes a diagonal, or sums over an axis that only one operand has");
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
  return {{transposed(spread, joined(batch, m, n), result)}, product};
}

}  // namespace

void einsum_to_matmul(Rewriter& graph) {
  const Pattern einsum = op("Einsum", {any()});
  graph.replace(einsum, [&](const Match& m) -> Replacement {
    const Node& node = m.node(einsum);
    const auto& [terms, output] = node.op->as<ops::Einsum>();
    if (node.inputs.size() > 2) return keep("it has more than two operands");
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
    if (operands.size() == 1) return reorder(operands[0], result);
    if (!TypeSet{ElementType::Float32, ElementType::Float64}.contains(graph.type(node.input(0))))
      return keep("it is not on float32 or float64");
    return multiply(operands[0], operands[1], result);
  });
}

}  // namespace sardonyx::passes
