// Sums, means, maxima and minima over axes that are neighbours in memory, global pooling included.
#include "ops/reduction.h"

#include <algorithm>

#include "backends/onednn/claimers.h"
#include "backends/onednn/simd/reduce.h"
#include "core/parallel.h"

namespace sardonyx::onednn {
namespace {

std::optional<AxisSet> reduced_axes(const Planner& planner, const Node& node) {
  const auto rank = static_cast<int>(planner.shape(node.inputs[0]).size());
  if (node.op->name().starts_with("Global")) return AxisSet().set() << 2;
  const std::optional<Ints> listed = planner.integers(node.input(1));
  if (!listed) return std::nullopt;
  return node.op->as<ops::Reduce>().reduced_axes(*listed, rank);
}

// Empty unless the axes lie together in this layout.
std::optional<AxisSplit> split_in_memory(const Shape& shape, Layout layout, AxisSet axes) {
  AxisSplit split{1, 1, 1};
  for (const int axis : memory_order(static_cast<int>(shape.size()), layout)) {
    if (shape[axis] == 1) continue;
    if (axes[axis] && split.inner != 1) return std::nullopt;
    (axes[axis] ? split.length : split.length == 1 ? split.outer : split.inner) *= shape[axis];
  }
  return split;
}

// The reduced axes vanish from the layout, so channels stay last only if the result keeps its rank.
bool can_stay_channels_last(const Shape& input, const Shape& output, AxisSet axes) {
  bool keeps_pixels = false;
  for (std::size_t axis = 2; axis < input.size(); ++axis) keeps_pixels |= !axes[axis] && input[axis] != 1;
  return split_in_memory(input, kChannelsLast, axes) &&
         (output.size() == input.size() || axes[1] || !keeps_pixels);
}

void reduce(simd::Reduction reduction, float scale, const AxisSplit& split, const float* from, float* to) {
  const auto [outer, length, inner] = split;
  if (inner == 1) {
    return parallel_for(outer, grain_for(length), [&](int64_t begin, int64_t end) {
      simd::reduce_along_rows(reduction, {from + begin * length, length}, end - begin, length, scale,
                              to + begin);
    });
  }
  // Summing in runs keeps the rounding error small, and they must divide the length.
  int64_t run = std::min<int64_t>(length, 256);
  while (length % run != 0) --run;
  const int64_t width = inner >= 128 ? 64 : 16;
  const int64_t pieces = ceil_div(inner, width);
  parallel_for(outer * pieces, grain_for(length * width), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end;) {
      const int64_t row = task / pieces;
      const int64_t count = std::min(end, (row + 1) * pieces) - task;
      const int64_t column = task % pieces * width;
      simd::reduce_across_rows(reduction,
                               {from + row * length * inner + column, length / run, run * inner, run, inner},
                               std::min(count * width, inner - column), scale, to + row * inner + column);
      task += count;
    }
  });
}

}  // namespace

void claim_reduction(Planner& planner, const Node& node) {
  const std::optional<AxisSet> axes = reduced_axes(planner, node);
  if (!axes) return planner.refuse(node, "its axes are not constant");
  const Shape& input = planner.shape(node.inputs[0]);
  const Shape& output = planner.shape(node.outputs[0]);
  const bool stays =
      planner.layout_of(node.inputs[0]) == kChannelsLast && can_stay_channels_last(input, output, *axes);
  const Layout layout = stays ? kChannelsLast : Layout::RowMajor;
  const std::optional<AxisSplit> split = split_in_memory(input, layout, *axes);
  if (!split) return planner.refuse(node, "its axes are not neighbours");

  const std::string_view name = node.op->name();
  const bool is_mean = name == "ReduceMean" || name == "GlobalAveragePool";
  const float scale = is_mean ? 1 / static_cast<float>(split->length) : 1;
  simd::Reduction reduction = name == "ReduceMin" ? simd::Reduction::Min : simd::Reduction::Max;
  if (is_mean || name == "ReduceSum") reduction = simd::Reduction::Sum;
  planner.add(
      {.nodes = {&node},
       .inputs = {{node.inputs[0], layout}},
       .outputs = {planner.place(node.outputs[0], output.size() == input.size() ? layout : Layout::RowMajor)},
       .run =
           [=](const KernelCall& call) {
             reduce(reduction, scale, *split, input_floats(call, 0), output_floats(call));
           },
       .kernel = simd::kernel_name("reduce")});
}

}  // namespace sardonyx::onednn
