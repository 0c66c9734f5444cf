// Sums, means, products, norms, maxima and minima over any axes, global pooling included.
#include "ops/math/reduction.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"

namespace sardonyx::onednn {
namespace {

struct Form {
  simd::Reduction reduction;
  bool is_mean;
  TypeSet types;
};

Form form_of(std::string_view op) {
  using enum ElementType;
  using enum simd::Reduction;
  if (op == "ReduceMean" || op == "GlobalAveragePool") return {Sum, true, {Float32, Float64}};
  if (op == "ReduceSum") return {Sum, false, {Float32, Float64, Int32, Int64}};
  if (op == "ReduceL2") return {SumOfSquares, false, {Float32}};
  if (op == "ReduceProd") return {Product, false, {Float64}};
  return {op == "ReduceMin" ? Min : Max, false, {Float32, Float64, Int32, Int64, Int8, UInt8}};
}

std::optional<AxisSet> reduced_axes(const Planner& planner, const Node& node) {
  const auto rank = static_cast<int>(planner.shape(node.inputs[0]).size());
  if (node.op->name().starts_with("Global")) return AxisSet().set() << 2;
  const std::optional<Ints> listed = planner.integers(node.input(1));
  if (!listed) return std::nullopt;
  return node.op->as<ops::Reduce>().reduced_axes(*listed, rank);
}

// The reduced axes vanish from the layout, so channels stay last only if the result keeps its rank.
bool can_stay_channels_last(const Shape& input, const Shape& output, AxisSet axes) {
  bool keeps_pixels = false;
  for (std::size_t axis = 2; axis < input.size(); ++axis) keeps_pixels |= !axes[axis] && input[axis] != 1;
  return output.size() == input.size() || axes[1] || !keeps_pixels;
}

/// From [outer, length, inner] to [outer, pieces, inner].
struct Pass {
  AxisSplit split;
  int64_t pieces = 1;

  int64_t result_size() const { return split.outer * pieces * split.inner; }

  template <class T, class From>
  void run(simd::Reduction reduction, const From* from, T divisor, T* to) const {
    constexpr int64_t kMaxWidth = 4096;
    const int64_t length = split.length, inner = split.inner, bands = ceil_div(inner, kMaxWidth);
    const int64_t grain = grain_for(length / pieces * std::min(inner, kMaxWidth));
    parallel_for(split.outer * pieces * bands, grain, [&](int64_t begin, int64_t end) {
      if (inner == 1 && pieces == 1)
        return simd::reduce_along_rows<T, From>(reduction, {from + begin * length, length}, end - begin,
                                                length, divisor, to + begin);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t piece = task / bands, column = task % bands * kMaxWidth;
        const int64_t first = piece * length / pieces, count = (piece + 1) * length / pieces - first;
        if (inner == 1) {
          simd::reduce_along_rows<T, From>(reduction, {from + first, 0}, 1, count, divisor, to + piece);
        } else {
          simd::reduce_across_rows<T, From>(reduction, {from + first * inner + column, 1, 0, count, inner},
                                            std::min(kMaxWidth, inner - column), divisor,
                                            to + piece * inner + column);
        }
      }
    });
  }
};

// Long lines are reduced in pieces and the pieces' results after that. That keeps the rounding error small,
// and lets each thread read the part of an image that it has just written.
void add_passes(AxisSplit split, std::vector<Pass>& passes) {
  if (split.length >= (split.inner == 1 ? 4 * kElementsPerTask : 32)) {
    const int64_t pieces = 2 * std::lround(std::sqrt(split.length) / 8 + 0.5);
    passes.push_back({split, pieces});
    split.length = pieces;
  }
  passes.push_back({split});
}

/// Axes that are neighbours in memory go together, the innermost first.
std::vector<Pass> plan_passes(const Shape& shape, Layout layout, AxisSet axes) {
  std::vector<Pass> passes;
  AxisSplit split{element_count(shape), 1, 1};
  std::vector<int> order = memory_order(static_cast<int>(shape.size()), layout);
  for (; !order.empty(); order.pop_back()) {
    const int64_t size = shape[order.back()];
    if (size > 1 && !axes[order.back()] && split.length > 1) {
      add_passes(split, passes);
      split.length = 1;
    }
    if (!axes[order.back()] && split.length > 1) continue;
    split.outer /= size;
    (axes[order.back()] ? split.length : split.inner) *= size;
  }
  if (split.length > 1 || passes.empty()) add_passes(split, passes);
  return passes;
}

/// All but the last write to `scratch`, one after another.
template <class T>
void run_passes(std::span<const Pass> passes, simd::Reduction reduction, const T* from, T* scratch, T divisor,
                T* to) {
  for (const Pass& pass : passes.first(passes.size() - 1)) {
    pass.run(reduction, from, T{1}, scratch);
    from = std::exchange(scratch, scratch + pass.result_size());
  }
  passes.back().run(reduction, from, divisor, to);
}

void run_l2(std::span<const Pass> passes, const KernelCall& call) {
  auto* const sums = reinterpret_cast<double*>(call.scratch());
  double* const partial_sums = passes.size() == 1 ? sums : sums + passes.back().result_size();
  passes.front().run(simd::Reduction::SumOfSquares, input_floats(call, 0), 1.0, partial_sums);
  if (passes.size() > 1)
    run_passes(passes.subspan(1), simd::Reduction::Sum, partial_sums,
               partial_sums + passes.front().result_size(), 1.0, sums);
  parallel_for(call.output(0).size(), grain_for(4), [&](int64_t begin, int64_t end) {
    std::transform(sums + begin, sums + end, output_floats(call) + begin,
                   [](double sum) { return static_cast<float>(std::sqrt(sum)); });
  });
}

}  // namespace

void claim_reduction(Planner& planner, const Node& node) {
  const ElementType type = planner.graph()[node.inputs[0]].type.element;
  const auto [reduction, is_mean, types] = form_of(node.op->name());
  if (!types.contains(type)) return planner.refuse(node, fmt::format("it works on {}", to_string(type)));
  if (!planner.is_float(node.inputs[0]) && !is_worth_binding(planner, node.inputs[0]))
    return planner.refuse(node, "it has few elements, or too many");
  if (node.is("GlobalAveragePool") && try_byte_average(planner, node)) return;
  const std::optional<AxisSet> axes = reduced_axes(planner, node);
  if (!axes) return planner.refuse(node, "its axes are not constant");
  const Shape& input = planner.shape(node.inputs[0]);
  const Shape& output = planner.shape(node.outputs[0]);
  const bool stays =
      planner.layout_of(node.inputs[0]) == kNhwc && can_stay_channels_last(input, output, *axes);
  const Layout layout = stays ? kNhwc : Layout::RowMajor;
  const std::vector<Pass> passes = plan_passes(input, layout, *axes);

  Claim claim{
      .nodes = {&node},
      .inputs = {{node.inputs[0], layout}},
      .outputs = {planner.place(node.outputs[0], output.size() == input.size() ? layout : Layout::RowMajor)},
      .kernel = simd::kernel_name("reduce")};
  if (reduction == simd::Reduction::SumOfSquares) {
    for (const Pass& pass : passes) claim.scratch_bytes += pass.result_size() * sizeof(double);
    claim.run = [=](const KernelCall& call) { run_l2(passes, call); };
    return planner.add(std::move(claim));
  }
  for (const Pass& pass : std::span(passes).first(passes.size() - 1))
    claim.scratch_bytes += pass.result_size() * element_size(type);
  const int64_t divisor = is_mean ? element_count(input) / element_count(output) : 1;
  const auto bind = [&, kind = reduction]<class T>(T /*example*/) {
    claim.run = [=](const KernelCall& call) {
      run_passes(passes, kind, input_as<T>(call, 0), reinterpret_cast<T*>(call.scratch()),
                 static_cast<T>(divisor), output_as<T>(call));
    };
  };
  with_number_type(type, bind);
  if (type == ElementType::Int8) bind(std::int8_t{});
  if (type == ElementType::UInt8) bind(std::uint8_t{});
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
