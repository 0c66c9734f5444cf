// The operands are taken in from left to right, each by one batch of matrix products. In "bij,bjk,kl->bil"
// the first step keeps b, i and k, which later terms need: b is the batch, i the rows, j the depth and k the
// columns.
#include "ops/math/einsum.h"

#include <algorithm>
#include <map>

#include "backends/reference/families.h"
#include "backends/reference/math/matrix_product.h"
#include "core/indexing/strided_walk.h"

namespace sardonyx::reference {
namespace {

using ops::Labels;

bool has(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

Labels join(std::initializer_list<Labels> parts) {
  Labels labels;
  for (const Labels& part : parts) labels.insert(labels.end(), part.begin(), part.end());
  return labels;
}

/// The labels of the axes that matter. Without its axes of size 1, an operand broadcasts by itself.
struct Layout {
  Layout(const ops::Einsum& op, const KernelCall& call) {
    for (int i = 0; i < call.input_count(); ++i) {
      operands.push_back(without_ones(op.inputs[i], call.input(i)));
      written.push_back(op.inputs[i].labels_for_rank(call.input(i).rank()));
    }
    result = without_ones(op.output, call.output(0));
  }

  Labels without_ones(const ops::EinsumTerm& term, const Tensor& tensor) {
    const Labels all = term.labels_for_rank(tensor.rank());
    Labels labels;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.shape()[axis] == 1) continue;
      labels.push_back(all[axis]);
      sizes[all[axis]] = tensor.shape()[axis];
    }
    return labels;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const int label : labels) shape.push_back(sizes.at(label));
    return shape;
  }

  int64_t size_of(const Labels& labels) const { return element_count(shape_of(labels)); }

  /// For walking an array with the axes `labels` along the axes `walked`. A repeated label walks a diagonal.
  Shape strides_along(const Labels& labels, const Labels& walked) const {
    const Shape own = strides_of(shape_of(labels));
    Shape strides(walked.size());
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      strides[std::ranges::find(walked, labels[axis]) - walked.begin()] += own[axis];
    }
    return strides;
  }

  bool is_needed_after(std::size_t operand, int label) const {
    return has(result, label) || std::any_of(operands.begin() + operand + 1, operands.end(),
                                             [&](const Labels& labels) { return has(labels, label); });
  }

  std::map<int, int64_t> sizes;
  std::vector<Labels> operands;
  /// With those of size 1.
  std::vector<Labels> written;
  Labels result;
};

Labels distinct(const Labels& labels) {
  Labels result;
  for (const int label : labels) {
    if (!has(result, label)) result.push_back(label);
  }
  return result;
}

template <class T>
struct Term {
  Labels labels;
  std::vector<T> values;
};

/// Puts the axes in the order `wanted`, repeats along those that it lacks, takes diagonals, and sums over the
/// other axes.
template <class T>
std::vector<T> arrange(Term<T> term, const Labels& wanted, const Layout& layout) {
  if (term.labels == wanted) return std::move(term.values);
  const Labels walked = distinct(join({term.labels, wanted}));
  const StridedWalk walk(layout.shape_of(walked),
                         {layout.strides_along(term.labels, walked), layout.strides_along(wanted, walked)});
  std::vector<T> result(layout.size_of(wanted));
  walk.for_each_run(0, walk.size(), [&](const StridedWalk::Run& run) {
    for (int64_t i = 0; i < run.length; ++i) {
      T& sum = result[run.offsets[1] + i * walk.step(1)];
      sum = add_product<T>(sum, term.values[run.offsets[0] + i * walk.step(0)], 1);
    }
  });
  return result;
}

/// The part that each label plays in a batch of matrix products. Those with none are summed over beforehand.
struct Roles {
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;
};

Roles assign_roles(const Labels& left, std::size_t operand, const Layout& layout) {
  const Labels& right = layout.operands[operand];
  Roles roles;
  for (const int label : distinct(join({left, right}))) {
    const bool needed = layout.is_needed_after(operand, label);
    // An axis of size 1 is repeated first, since infinity times a sum is not the sum of such products.
    const bool is_in_both = has(layout.written[operand - 1], label) && has(layout.written[operand], label);
    if ((has(left, label) && has(right, label)) || (is_in_both && !needed)) {
      (needed ? roles.batch : roles.depth).push_back(label);
    } else if (needed) {
      (has(left, label) ? roles.rows : roles.columns).push_back(label);
    }
  }
  return roles;
}

template <class T>
Term<T> read_operand(int index, const Layout& layout, const KernelCall& call) {
  call.context().require_memory(byte_size(element_type_of<T>, call.input(index).shape()));
  return {layout.operands[index], widen<T>(call.input(index))};
}

template <class T>
Term<T> contract(Term<T> left, int operand, const Layout& layout, const KernelCall& call) {
  const auto [batch, rows, depth, columns] = assign_roles(left.labels, operand, layout);
  for (const Labels& side : {rows, columns})
    call.context().require_memory(byte_size(element_type_of<T>, layout.shape_of(join({batch, side, depth}))));
  const std::vector<T> a = arrange(std::move(left), join({batch, rows, depth}), layout);
  const std::vector<T> b =
      arrange(read_operand<T>(operand, layout, call), join({batch, depth, columns}), layout);
  Term<T> product{.labels = join({batch, rows, columns})};
  call.context().require_memory(byte_size(element_type_of<T>, layout.shape_of(product.labels)));
  product.values.resize(layout.size_of(product.labels));
  multiply_add<T>(
      {layout.size_of(batch), layout.size_of(rows), layout.size_of(depth), layout.size_of(columns)}, {a}, {b},
      product.values);
  return product;
}

void einsum(const ops::Einsum& op, const KernelCall& call) {
  const Layout layout(op, call);
  Tensor& y = call.output(0);
  if (std::ranges::any_of(layout.sizes, [](const auto& label) { return label.second == 0; })) {
    std::ranges::fill(y.mutable_bytes(), std::byte{0});
    return;
  }
  with_compute_type(y.type(), [&]<class T>() {
    Term<T> term = read_operand<T>(0, layout, call);
    for (int i = 1; i < call.input_count(); ++i) {
      call.context().check_cancelled();
      term = contract(std::move(term), i, layout, call);
    }
    narrow<T>(arrange(std::move(term), layout.result, layout), y);
  });
}

}  // namespace

Family einsum_kernels() { return {{"Einsum", kernel<einsum>}}; }

}  // namespace sardonyx::reference
