#include "ops/tensor/rearrange.h"

#include <algorithm>

#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/quantization/blocks.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/cells.h"
#include "core/indexing/strided_view.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

void transpose(const ops::Transpose& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  StridedView(x.shape()).permute(op.order(x.rank())).read(x, call.output(0));
}

void expand(const KernelCall& call) {
  Tensor& y = call.output(0);
  StridedView(call.input(0).shape()).broadcast_to(y.shape()).read(call.input(0), y);
}

void tile(const KernelCall& call) {
  Tensor& y = call.output(0);
  StridedView(call.input(0).shape()).tile_to(y.shape()).read(call.input(0), y);
}

/// The elements of [n, c*block*block, h, w] in the order in which [n, c, h*block, w*block] has them.
StridedView depth_as_space(const Shape& deep, int64_t block, bool channel_first) {
  const int64_t n = deep[0], c = deep[1] / (block * block), h = deep[2], w = deep[3];
  return channel_first ? StridedView(Shape{n, c, block, block, h, w}).permute(Ints{0, 1, 4, 2, 5, 3})
                       : StridedView(Shape{n, block, block, c, h, w}).permute(Ints{0, 3, 4, 1, 5, 2});
}

void depth_to_space(const ops::DepthToSpace& op, const KernelCall& call) {
  depth_as_space(call.input(0).shape(), op.block, op.channel_first).read(call.input(0), call.output(0));
}

void space_to_depth(const ops::DepthToSpace& op, const KernelCall& call) {
  depth_as_space(call.output(0).shape(), op.block, op.channel_first).write(call.input(0), call.output(0));
}

void reverse_sequence(const ops::ReverseSequence& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const Ints lengths = widen<int64_t>(call.input(1));
  const int64_t steps = x.shape()[op.time_axis];
  call.context().require_memory(byte_size(ElementType::Int64, ShapeView(x.shape()).first(2)));
  // The first two axes as one.
  Ints sources(steps * std::ssize(lengths));
  const Shape strides = strides_of(ShapeView(x.shape()).first(2));
  for (int64_t batch = 0; batch < std::ssize(lengths); ++batch) {
    const int64_t length = lengths[batch];
    if (length < 0 || length > steps)
      invalid_input("sequence length {} is not within [0, {}]", length, steps);
    const auto place = [&](int64_t step) {
      return batch * strides[op.batch_axis] + step * strides[op.time_axis];
    };
    for (int64_t step = 0; step < steps; ++step)
      sources[place(step)] = place(step < length ? length - 1 - step : step);
  }
  gather_blocks(x, split_at_axes(x.shape(), 0, 2), sources, y);
}

void trilu(const ops::Trilu& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const int64_t rows = x.shape()[x.rank() - 2], columns = x.shape().back();
  const int64_t diagonal =
      call.has_input(1) ? std::clamp(scalar_of<int64_t>(call.input(1)), -rows, columns) : 0;
  with_cell_of(y.type(), [&]<class Cell>() {
    parallel_for(x.size() / columns, grain_for(columns), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t border = std::clamp<int64_t>(row % rows + diagonal + (op.upper ? 0 : 1), 0, columns);
        const int64_t first_kept = op.upper ? border : 0, kept = op.upper ? columns - border : border;
        Cell* to = mutable_cells_of<Cell>(y) + row * columns;
        std::copy_n(cells_of<Cell>(x) + row * columns + first_kept, kept, to + first_kept);
        std::fill_n(to + (op.upper ? 0 : border), columns - kept, Cell{});
      }
    });
  });
}

}  // namespace

Family rearrange_kernels() {
  return {
      {"DepthToSpace", kernel<depth_to_space>},
      {"Expand", repeating_kernel<expand>},
      {"ReverseSequence", kernel<reverse_sequence>},
      {"SpaceToDepth", kernel<space_to_depth>},
      {"Tile", repeating_kernel<tile>},
      {"Transpose", kernel<transpose>},
      {"Trilu", kernel<trilu>},
  };
}

}  // namespace sardonyx::reference
