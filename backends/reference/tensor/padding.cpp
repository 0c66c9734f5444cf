#include "backends/reference/tensor/padding.h"

#include <algorithm>

#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "core/convert.h"
#include "core/error.h"
#include "ops/tensor/movement.h"

namespace sardonyx::reference {
namespace {

using ops::PadMode;

/// Along one axis of the output, the positions that hold the input.
struct Interior {
  int64_t first;
  int64_t size;
};

/// Copies what fits of `x` to `y`, shifted by `offsets`, and returns where it went.
std::vector<Interior> copy_interior(const Tensor& x, const Ints& offsets, Tensor& y) {
  StridedView source(x.shape());
  StridedView target(y.shape());
  std::vector<Interior> interior;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t offset = std::clamp(offsets[axis], -x.shape()[axis], y.shape()[axis]);
    const int64_t skipped = std::max<int64_t>(-offset, 0), first = std::max<int64_t>(offset, 0);
    const int64_t size = std::min(x.shape()[axis] - skipped, y.shape()[axis] - first);
    source.narrow(axis, skipped, size);
    target.narrow(axis, first, size);
    interior.push_back({first, size});
  }
  source.copy(x, target, y);
  return interior;
}

/// Grows the interior one axis at a time, so that corners repeat borders that are already filled.
void repeat_into_borders(PadMode mode, const std::vector<Interior>& interior, Tensor& y,
                         const RunContext& context) {
  for (int axis = 0; axis < y.rank(); ++axis) {
    const auto [first, size] = interior[axis];
    if (size == 0) invalid_input("axis {} has no elements left to repeat as padding", axis);
    StridedView filled(y.shape());
    for (int later = axis + 1; later < y.rank(); ++later) {
      filled.narrow(later, interior[later].first, interior[later].size);
    }
    const auto slice_at = [&](int64_t position) { return StridedView(filled).narrow(axis, position, 1); };
    for (int64_t border = 0; border < y.shape()[axis] - size; ++border) {
      context.check_cancelled();
      const int64_t position = border < first ? border : border + size;
      slice_at(first + repeated_position(mode, position - first, size)).copy(y, slice_at(position), y);
    }
  }
}

Tensor padding_constant(const ops::Pad& op, const KernelCall& call) {
  const ElementType type = call.input(0).type();
  if (call.has_input(2)) return call.input(2);
  return op.constant ? make_tensor<double>(type, {}, std::vector<double>{*op.constant}) : Tensor(type, {});
}

void pad(const ops::Pad& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const Ints pads = widen<int64_t>(call.input(1));
  const Ints axes = call.has_input(3) ? widen<int64_t>(call.input(3)) : ops::first_axes(x.rank());
  Ints before(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) before[normalize_axis(axes[i], x.rank())] = pads[i];

  if (op.mode == PadMode::Constant) fill_elements(padding_constant(op, call), y);
  const std::vector<Interior> interior = copy_interior(x, before, y);
  if (op.mode != PadMode::Constant) repeat_into_borders(op.mode, interior, y, call.context());
}

void center_crop_pad(const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  Ints before(x.rank());
  // Rounding towards zero leaves the odd position at the end, whether it is added or removed.
  for (int axis = 0; axis < x.rank(); ++axis) before[axis] = (y.shape()[axis] - x.shape()[axis]) / 2;
  fill_elements(Tensor(y.type(), {}), y);
  copy_interior(x, before, y);
}

}  // namespace

int64_t repeated_position(PadMode mode, int64_t position, int64_t size) {
  if (mode == PadMode::Edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = mode == PadMode::Wrap ? size : 2 * (size - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

Family padding_kernels() {
  return {{"CenterCropPad", kernel<center_crop_pad>}, {"Pad", repeating_kernel<pad>}};
}

}  // namespace sardonyx::reference
