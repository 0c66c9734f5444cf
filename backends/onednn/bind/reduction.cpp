// Sums, means, maxima and minima over axes that are neighbours in memory, global pooling included.
#include "ops/math/reduction.h"

#include <algorithm>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "core/threads/parallel.h"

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
  return split_in_memory(input, kNhwc, axes) && (output.size() == input.size() || axes[1] || !keeps_pixels);
}

// Rows are reduced in pieces and the pieces' results after that. That keeps the rounding error small, and
// lets each thread read the part of an image that it has just written.
class Reducer {
 public:
  Reducer(simd::Reduction reduction, bool is_mean, const AxisSplit& split)
      : reduction_(reduction),
        divisor_(is_mean ? static_cast<float>(split.length) : 1),
        split_(split),
        pieces_(split.inner == 1 || split.length < 32 ? 1
                                                      : 2 * std::lround(std::sqrt(split.length) / 8 + 0.5)) {}

  std::size_t scratch_bytes() const {
    return pieces_ == 1 ? 0 : split_.outer * pieces_ * split_.inner * sizeof(float);
  }

  void operator()(const KernelCall& call) const {
    const float* from = input_floats(call, 0);
    float* to = output_floats(call);
    const int64_t length = split_.length;
    if (split_.inner == 1) {
      parallel_for(split_.outer, grain_for(length), [&](int64_t begin, int64_t end) {
        simd::reduce_along_rows(reduction_, {from + begin * length, length}, end - begin, length, divisor_,
                                to + begin);
      });
    } else if (pieces_ == 1) {
      reduce_pieces(from, length, 1, divisor_, to);
    } else {
      reduce_pieces(from, length, pieces_, 1, scratch_floats(call));
      reduce_pieces(scratch_floats(call), pieces_, 1, divisor_, to);
    }
  }

 private:
  // From [outer, length, inner] to [outer, pieces, inner].
  void reduce_pieces(const float* from, int64_t length, int64_t pieces, float divisor, float* to) const {
    constexpr int64_t kMaxWidth = 4096;
    const int64_t inner = split_.inner;
    const int64_t bands = ceil_div(inner, kMaxWidth);
    const int64_t grain = grain_for(length / pieces * std::min(inner, kMaxWidth));
    parallel_for(split_.outer * pieces * bands, grain, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t piece = task / bands;
        const int64_t column = task % bands * kMaxWidth;
        const int64_t first = piece * length / pieces;
        const simd::RowGrid<float> rows{from + first * inner + column, 1, 0,
                                        (piece + 1) * length / pieces - first, inner};
        simd::reduce_across_rows(reduction_, rows, std::min(kMaxWidth, inner - column), divisor,
                                 to + piece * inner + column);
      }
    });
  }

  simd::Reduction reduction_;
  float divisor_;
  AxisSplit split_;
  int64_t pieces_;
};

}  // namespace

void claim_reduction(Planner& planner, const Node& node) {
  if (node.is("GlobalAveragePool") && try_byte_average(planner, node)) return;
  const std::optional<AxisSet> axes = reduced_axes(planner, node);
  if (!axes) return planner.refuse(node, "its axes are not constant");
  const Shape& input = planner.shape(node.inputs[0]);
  const Shape& output = planner.shape(node.outputs[0]);
  const bool stays =
      planner.layout_of(node.inputs[0]) == kNhwc && can_stay_channels_last(input, output, *axes);
  const Layout layout = stays ? kNhwc : Layout::RowMajor;
  const std::optional<AxisSplit> split = split_in_memory(input, layout, *axes);
  if (!split) return planner.refuse(node, "its axes are not neighbours");

  const std::string_view name = node.op->name();
  const bool is_mean = name == "ReduceMean" || name == "GlobalAveragePool";
  simd::Reduction reduction = name == "ReduceMin" ? simd::Reduction::Min : simd::Reduction::Max;
  if (is_mean || name == "ReduceSum") reduction = simd::Reduction::Sum;
  const Reducer reducer(reduction, is_mean, *split);
  planner.add(
      {.nodes = {&node},
       .inputs = {{node.inputs[0], layout}},
       .outputs = {planner.place(node.outputs[0], output.size() == input.size() ? layout : Layout::RowMajor)},
       .run = reducer,
       .kernel = simd::kernel_name("reduce"),
       .scratch_bytes = reducer.scratch_bytes()});
}

}  // namespace sardonyx::onednn
