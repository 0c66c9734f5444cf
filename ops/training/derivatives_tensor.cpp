#include "ops/math/matmul.h"
#include "ops/math/reduction.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/slicing.h"
#include "ops/training/derivatives.h"

namespace sardonyx::ops {
namespace {

using Step = const BackwardStep&;

Term size_of(const Term& x) { return call("Size", {x}); }
Term flat(const Term& x) { return reshape(x, call("Unsqueeze", {size_of(x), Ints{0}})); }
Term size_along(const Term& x, int64_t axis) { return call("Gather", {shape_of(x), Ints{axis}}); }

// Products.

/// Transpose needs to know the rank, so the batch axes become one for it.
Term transpose_matrices(const Term& x) {
  const Term batch = call("Shape", {x}, {{"end", -2}}), rows = size_along(x, -2), columns = size_along(x, -1);
  const Term stack = reshape(x, concat({call("ReduceProd", {batch}), rows, columns}));
  return reshape(call("Transpose", {stack}, {{"perm", Ints{0, 2, 1}}}), concat({batch, columns, rows}));
}

Term matmul(Step s) {
  // A vector on the left becomes a row, and one on the right a column.
  const Term row_axis = for_missing_axes(s.input(0), Ints{2}, -2);
  const Term column_axis = for_missing_axes(s.input(1), Ints{2}, -1);
  const Term a = call("Unsqueeze", {s.input(0), row_axis}), b = call("Unsqueeze", {s.input(1), column_axis});
  const Term dy = call("Unsqueeze", {call("Unsqueeze", {s.dy, column_axis}), row_axis});
  const Term gradient = s.index == 0 ? sum_to_shape_of(a, call("MatMul", {dy, transpose_matrices(b)}))
                                     : sum_to_shape_of(b, call("MatMul", {transpose_matrices(a), dy}));
  return reshape(gradient, shape_of(s.x));
}

// A may have any rank, so it and the result are seen as matrices with a row for each of their vectors.
Term gemm(Step s) {
  const Gemm& op = s.op<Gemm>();
  if (s.index == 2) return sum_to_shape_of(s.x, s.dy * op.beta);
  const auto product = [&](const Term& left, bool transpose_left, const Term& right, bool transpose_right) {
    return call(
        "Gemm", {left, right},
        {{"alpha", op.alpha}, {"transA", int64_t{transpose_left}}, {"transB", int64_t{transpose_right}}});
  };
  const auto as_matrix = [](const Term& x) { return call("Flatten", {x}, {{"axis", -1}}); };
  Term a = s.input(0);
  if (op.transpose_a) a = transpose_matrices(call("Unsqueeze", {a, for_missing_axes(a, Ints{2}, -1)}));
  const Term dy = as_matrix(s.dy);
  if (s.index == 1)
    return op.transpose_b ? product(dy, true, as_matrix(a), false) : product(as_matrix(a), true, dy, false);
  const Term gradient = reshape(product(dy, false, s.input(1), !op.transpose_b), shape_of(a));
  return op.transpose_a ? reshape(transpose_matrices(gradient), shape_of(s.x)) : gradient;
}

// Reductions.

/// Reduces `x` along the node's axes, and keeps them.
Term reduce(Step s, std::string_view op, const Term& x) {
  std::vector<Term> inputs{x};
  if (s.has_input(1)) inputs.push_back(s.input(1));
  return call(op, inputs, {{"noop_with_empty_axes", int64_t{s.op<Reduce>().noop_with_empty_axes}}});
}

/// Repeats something in the shape of the result along the reduced axes.
Term spread(Step s, const Term& reduced) {
  const Term kept =
      s.op<Reduce>().keep_dims ? reduced : reshape(reduced, shape_of(reduce(s, "ReduceSum", s.x)));
  return call("Expand", {kept, shape_of(s.x)});
}

Term reduce_mean(Step s) {
  const Term count = size_of(s.x) / call("Max", {size_of(s.y), 1});
  return spread(s, s.dy / cast_like(count, s.dy));
}

/// Elements that tie share the gradient.
Term reduce_extreme(Step s) {
  const Term wins = cast_like(equal(s.x, spread(s, s.y)), s.x);
  return spread(s, s.dy) * wins / reduce(s, "ReduceSum", wins);
}

/// The slope is the product of the other elements, which is not y / x where x is 0.
Term reduce_product(Step s) {
  const Term is_zero = equal(s.x, 0), zeros = cast_like(is_zero, s.x), factors = where(is_zero, 1, s.x);
  const Term has_other_zero = reduce(s, "ReduceSum", zeros) > zeros;
  return spread(s, s.dy) * where(has_other_zero, 0, reduce(s, "ReduceProd", factors) / factors);
}

/// The sum of each lane that Softmax normalises, repeated over the lane.
Term lane_sums(Step s, const Term& x) {
  const Softmax& op = s.op<Softmax>();
  if (!op.flatten) return call("ReduceSum", {x, Ints{op.axis}});
  const Term rows = call("Flatten", {x}, {{"axis", op.axis}});
  return reshape(call("Expand", {call("ReduceSum", {rows, Ints{1}}), shape_of(rows)}), shape_of(x));
}

// Operators that move elements.

Term restore_shape(Step s) { return reshape(s.dy, shape_of(s.x)); }

Term transpose(Step s) {
  const Ints& order = s.op<Transpose>().perm;
  if (order.empty()) return call("Transpose", {s.dy});
  Ints inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[normalize_axis(order[i], std::ssize(order))] = i;
  return call("Transpose", {s.dy}, {{"perm", inverse}});
}

Term concatenation(Step s) {
  const int64_t axis = s.op<Concat>().axis;
  Term start = Ints{0};
  for (int i = 0; i < s.index; ++i) start = start + size_along(s.input(i), axis);
  return call("Slice", {s.dy, start, start + size_along(s.x, axis), Ints{axis}});
}

/// For any operator that only copies elements of `x`. Run on their positions, it tells where each element of
/// the result came from, and that is where its gradient goes.
Term scatter_back(Step s) {
  Node copy = s.node;
  copy.inputs[0] = reshape(call("Range", {0, size_of(s.x), 1}), shape_of(s.x)).value();
  copy.outputs = {s.tape.graph.add_value({})};
  const Term sources(s.tape, s.tape.nodes.emplace_back(std::move(copy)).outputs.front());
  const Term sums = call("ScatterElements", {flat(filled_like(s.x, 0)), flat(sources), flat(s.dy)},
                         {{"reduction", std::string("add")}});
  return reshape(sums, shape_of(s.x));
}

}  // namespace

std::vector<Derivative> tensor_derivatives() {
  return {
      {"MatMul", matmul, 2},
      {"Gemm", gemm, 3},

      {"ReduceSum", [](Step s) { return spread(s, s.dy); }},
      {"ReduceSumSquare", [](Step s) { return spread(s, s.dy) * 2 * s.x; }},
      {"ReduceL1", [](Step s) { return spread(s, s.dy) * call("Sign", {s.x}); }},
      {"ReduceL2", [](Step s) { return spread(s, s.dy / where(equal(s.y, 0), 1, s.y)) * s.x; }},
      {"ReduceLogSum", [](Step s) { return spread(s, s.dy) / reduce(s, "ReduceSum", s.x); }},
      {"ReduceLogSumExp", [](Step s) { return spread(s, s.dy) * call("Exp", {s.x - spread(s, s.y)}); }},
      {"ReduceMean", reduce_mean},
      {"ReduceMin", reduce_extreme},
      {"ReduceMax", reduce_extreme},
      {"ReduceProd", reduce_product},
      {"Softmax", [](Step s) { return s.y * (s.dy - lane_sums(s, s.dy * s.y)); }},
      {"LogSoftmax", [](Step s) { return s.dy - call("Exp", {s.y}) * lane_sums(s, s.dy); }},

      {"Reshape", restore_shape},
      {"Flatten", restore_shape},
      {"Squeeze", restore_shape},
      {"Unsqueeze", restore_shape},
      {"Transpose", transpose},
      {"Concat", concatenation, kVariadic},
      {"Slice", scatter_back},
      {"Tile", scatter_back},
      {"Gather", scatter_back},
      {"GatherElements", scatter_back},
      {"GatherND", scatter_back},
  };
}

}  // namespace sardonyx::ops
