// Resize and Upsample. Positions and weights come from the reference backend, so every mode agrees with it.
#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/movement/interpolator.h"
#include "backends/onednn/bind/movement/lookup.h"
#include "backends/onednn/planning/epilogue.h"
#include "backends/onednn/planning/quantization.h"
#include "backends/reference/nn/resize_axis.h"
#include "core/threads/parallel.h"
#include "core/threads/workers.h"

namespace sardonyx::onednn {
namespace {

using reference::ResizeAxis;
using Axes = std::vector<ResizeAxis>;

// A result that has to become row-major anyway is better converted while it is small.
Layout choose_layout(const Planner& planner, const Node& node) {
  const Shape& input = planner.shape(node.inputs[0]);
  const Shape& output = planner.shape(node.outputs[0]);
  // The order of the axes decides the order of the sums, and so the ties.
  if (planner.is_bytes(node.inputs[0]) && node.op->as<ops::Resize>().mode != ops::Interpolation::Nearest)
    return Layout::RowMajor;
  if (planner.graph()[node.outputs[0]].escapes && element_count(output) > element_count(input))
    return Layout::RowMajor;
  const bool is_one_pixel = input.size() > 2 && element_count(ShapeView(input).subspan(2)) == 1;
  return is_one_pixel ? simplest_layout(output, kNhwc) : planner.layout_of(node.inputs[0]);
}

void claim_nearest(Planner& planner, const Node& node, const Axes& axes, Layout layout) {
  Lookup lookup;
  for (const ResizeAxis& axis : axes) {
    Ints& table = lookup.tables.emplace_back();
    for (int64_t i = 0; !axis.is_unchanged() && i < axis.output_size; ++i) table.push_back(axis.nearest(i));
  }
  claim_lookup(planner, node, layout, lookup, "resize_nearest");
}

void claim_interpolation(Planner& planner, const Node& node, const Axes& axes, Layout layout) {
  // A leading axis of 1 is the height when the first axis is the only one to change.
  Axes stored{{axes[0].op, 1, 1}};
  for (const int axis : memory_order(static_cast<int>(axes.size()), layout)) stored.push_back(axes[axis]);
  int64_t depth = 1;
  for (; stored.size() > 2 && stored.back().is_unchanged(); stored.pop_back())
    depth *= stored.back().input_size;
  if (!std::all_of(stored.begin(), stored.end() - 2, std::mem_fn(&ResizeAxis::is_unchanged)))
    return planner.refuse(node, "it interpolates along more than two neighbouring axes");

  const Interpolator interpolator(stored[stored.size() - 2], stored.back(), depth);
  const Shape& output = planner.shape(node.outputs[0]);
  // With antialiasing, a narrow column that becomes a wide row would be widened whole first.
  constexpr int64_t kMostGrowth = 64;
  if (interpolator.scratch_floats() >
      kMostGrowth * (element_count(planner.shape(node.inputs[0])) + element_count(output)))
    return planner.refuse(node, "it shrinks one axis and stretches the next too far");
  const int64_t floats = interpolator.line_floats();
  const int64_t lines = element_count(output) / floats;
  const int64_t columns = stored_shape(output, layout).back();
  const int64_t rows = floats / columns;
  const auto workers = static_cast<int>(std::clamp<int64_t>(lines / grain_for(floats), 1, worker_count()));
  Claim claim{.inputs = {planner.place(node.inputs[0], layout)},
              .kernel = simd::kernel_name("interpolate"),
              .scratch_bytes = workers * interpolator.scratch_floats() * sizeof(float),
              .footprint = interpolator.footprint()};
  claim.run = [=, epilogue = fuse_epilogue(claim, planner, {{}, {&node}, node.outputs[0]},
                                           {layout, columns})](const KernelCall& call) {
    parallel_for_workers(workers, lines, [&](int worker, int64_t begin, int64_t end) {
      float* scratch = scratch_floats(call) + worker * interpolator.scratch_floats();
      if (const ElementType type = call.input(0).type(); type != ElementType::Float32) {
        return interpolator.write_lines(input_as<std::uint8_t>(call, 0), output_as<std::uint8_t>(call),
                                        quantization_of(type, nullptr, nullptr).flip, scratch, begin, end);
      }
      float* result = output_floats(call);
      interpolator.write_lines(input_floats(call, 0), result, scratch, begin, end, [&](int64_t line) {
        epilogue.apply(call, {result + line * floats, columns}, {line * rows, rows, 0, columns});
      });
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

void claim_resize(Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::Resize>();
  if (op.transform == ops::Resize::Transform::TfCropAndResize) return planner.refuse(node, "it crops");
  const auto is_known = [&](int input) {
    return node.input(input) == kAbsent || planner.graph()[node.input(input)].constant;
  };
  if (!is_known(ops::Resize::kScales) || !is_known(ops::Resize::kSizes))
    return planner.refuse(node, "its scales or sizes are not constant");
  const Shape& input = planner.shape(node.inputs[0]);
  if (input.empty()) return planner.refuse(node, "its input is a scalar");
  if (!fits_tables(planner, node)) return planner.refuse(node, "its axes are too long");
  const Axes axes = reference::resize_axes(op, input, planner.shape(node.outputs[0]), [&](int index) {
    return node.input(index) == kAbsent ? nullptr : &planner.graph()[node.input(index)].constant->tensor();
  });
  (op.mode == ops::Interpolation::Nearest ? claim_nearest : claim_interpolation)(
      planner, node, axes, choose_layout(planner, node));
}

}  // namespace sardonyx::onednn
