#include "backends/reference/math/reduction_walk.h"

#include <algorithm>

#include "backends/reference/math/elementwise.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

StridedWalk walk_along(AxisSet axes, ShapeView input) {
  Shape shape(input.size(), 1);
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (axes[axis]) shape[axis] = input[axis];
  }
  return {shape, {strides_of(input)}};
}

}  // namespace

ReductionWalk::ReductionWalk(ShapeView input, AxisSet reduced)
    : kept_(walk_along(~reduced, input)), reduced_(walk_along(reduced, input)) {}

void ReductionWalk::for_each_group(FunctionRef<void(const Group&)> visit) const {
  const int64_t step = kept_.step(0), width = step == 1 ? kBlockElements : 1;
  parallel_for(kept_.size(), grain_for(reduced_.size()), [&](int64_t begin, int64_t end) {
    kept_.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
      for (int64_t i = 0; i < run.length; i += width) {
        visit({run.position + i, std::min(width, run.length - i), run.offsets[0] + i * step});
      }
    });
  });
}

void ReductionWalk::for_each_read(const Group& group, FunctionRef<void(int64_t, int64_t)> read) const {
  const int64_t step = reduced_.step(0), depth = step == 1 && group.width == 1 ? kBlockElements : 1;
  reduced_.for_each_run(0, reduced_.size(), [&](const StridedWalk::Run& run) {
    for (int64_t i = 0; i < run.length; i += depth) {
      read(group.offset + run.offsets[0] + i * step, group.width * std::min(depth, run.length - i));
    }
  });
}

}  // namespace sardonyx::reference
