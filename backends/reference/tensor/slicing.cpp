#include "ops/tensor/slicing.h"

#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "core/convert.h"
#include "ops/tensor/movement.h"

namespace sardonyx::reference {
namespace {

void concat(const ops::Concat& op, const KernelCall& call) {
  Tensor& whole = call.output(0);
  const int axis = normalize_axis(op.axis, whole.rank());
  int64_t first = 0;
  for (int i = 0; i < call.input_count(); ++i) {
    const Tensor& part = call.input(i);
    if (part.size() == 0) continue;
    StridedView(whole.shape()).narrow(axis, first, part.shape()[axis]).write(part, whole);
    first += part.shape()[axis];
  }
}

void split(const ops::Split& op, const KernelCall& call) {
  const Tensor& whole = call.input(0);
  const int axis = normalize_axis(op.axis, whole.rank());
  const Ints sizes = call.has_input(1) && call.input(1).size() > 0
                         ? widen<int64_t>(call.input(1))
                         : *known_shape(ops::equal_parts(whole.shape()[axis], call.output_count()));
  int64_t first = 0;
  for (int i = 0; i < call.output_count(); ++i) {
    if (call.has_output(i))
      StridedView(whole.shape()).narrow(axis, first, sizes[i]).read(whole, call.output(i));
    first += sizes[i];
  }
}

void slice(const KernelCall& call) {
  const Tensor& x = call.input(0);
  const Ints starts = widen<int64_t>(call.input(1));
  const Ints axes = call.has_input(3) ? widen<int64_t>(call.input(3)) : ops::first_axes(std::ssize(starts));
  const Ints steps = call.has_input(4) ? widen<int64_t>(call.input(4)) : Ints(starts.size(), 1);
  StridedView view(x.shape());
  ops::slice_view(view, starts, widen<int64_t>(call.input(2)), axes, steps);
  view.read(x, call.output(0));
}

}  // namespace

Family slicing_kernels() {
  return {{"Concat", repeating_kernel<concat>}, {"Slice", kernel<slice>}, {"Split", kernel<split>}};
}

}  // namespace sardonyx::reference
