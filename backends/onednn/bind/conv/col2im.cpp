// Col2Im of one or two spatial axes.
#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/planning/convolution.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

/// The positions at which a tap is not in the padding: from the first up to but not including the second.
std::pair<int64_t, int64_t> positions_inside(const PlaneWindow::Axis& axis, int64_t tap) {
  const auto positions_before = [&](int64_t cell) {
    return std::min(ceil_div(std::max<int64_t>(cell + axis.pad - tap * axis.dilation, 0), axis.stride),
                    axis.output);
  };
  return {positions_before(0), positions_before(axis.input)};
}

void fold(const PlaneWindow window, const float* patches, float* __restrict plane) {
  const auto& [y, x] = window;
  std::fill_n(plane, y.input * x.input, 0.F);
  for (int64_t i = 0; i < y.kernel; ++i) {
    const auto [top, bottom] = positions_inside(y, i);
    for (int64_t j = 0; j < x.kernel; ++j, patches += y.output * x.output) {
      const auto [left, right] = positions_inside(x, j);
      for (int64_t row = top; row < bottom && left < right; ++row) {
        float* cells = plane + (y.start(row) + i * y.dilation) * x.input + x.start(left) + j * x.dilation;
        const float* terms = patches + row * x.output + left;
        for (int64_t column = 0; column < right - left; ++column) cells[column * x.stride] += terms[column];
      }
    }
  }
}

}  // namespace

void claim_col2im(Planner& planner, const Node& node) {
  const std::optional<Ints> kernel = planner.integers(node.inputs[2]);
  if (!kernel || kernel->size() > 2)
    return planner.refuse(node, "its blocks are not constant, or have more than two axes");
  const Shape& shape = planner.shape(node.outputs[0]);
  const PlaneWindow window =
      plane_of(ops::resolve_window(node.op->as<ops::Col2Im>().window, ops::spatial(shape), *kernel));
  const auto run = [window, planes = shape[0] * shape[1]](const KernelCall& call) {
    const int64_t patches = call.input(0).size() / planes, cells = call.output(0).size() / planes;
    parallel_for(planes, grain_for(patches), [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane)
        fold(window, input_floats(call, 0) + plane * patches, output_floats(call) + plane * cells);
    });
  };
  planner.add({.nodes = {&node},
               .inputs = {{node.inputs[0]}},
               .outputs = {{node.outputs[0]}},
               .run = run,
               .kernel = "col2im"});
}

}  // namespace sardonyx::onednn
