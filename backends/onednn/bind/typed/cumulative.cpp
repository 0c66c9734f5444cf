// Running sums and products. The totals are as wide as the reference backend's, since a long sum in float32
// drifts.
#include <array>
#include <functional>

#include "backends/onednn/bind/typed/claimers.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "ops/math/reduction.h"

namespace sardonyx::onednn {
namespace {

constexpr int64_t kLinesAtOnce = 256;

/// `Width` is 1, or 0 for any number of neighbouring lines.
template <class T, class Combine, int Width>
void accumulate(const ops::Cumulative& op, const T* x, T* __restrict y, AxisSplit split, int64_t lines) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  const int64_t width = Width == 1 ? 1 : lines;
  std::array<Total, Width == 1 ? 1 : kLinesAtOnce> totals;
  std::fill_n(totals.begin(), width, std::is_same_v<Combine, std::plus<>> ? 0 : 1);
  const bool exclusive = op.exclusive;
  const int64_t stride = op.reverse ? -split.inner : split.inner;
  for (int64_t step = 0, at = op.reverse ? (split.length - 1) * split.inner : 0; step < split.length;
       ++step, at += stride) {
    for (int64_t i = 0; i < width; ++i) {
      const Total before = totals[i];
      totals[i] = Combine()(before, static_cast<Total>(x[at + i]));
      y[at + i] = static_cast<T>(exclusive ? before : totals[i]);
    }
  }
}

template <class T, class Combine>
void run(const ops::Cumulative& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const AxisSplit split =
      split_at_axis(x.shape(), normalize_axis(scalar_of<int64_t>(call.input(1)), x.rank()));
  // Threads that shared a few neighbouring lines would share their cache lines too.
  const int64_t groups = ceil_div(split.inner, kLinesAtOnce);
  parallel_for(split.outer * groups, grain_for(split.length * std::min(split.inner, kLinesAtOnce)),
               [&](int64_t begin, int64_t end) {
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t first = task % groups * kLinesAtOnce,
                                 start = task / groups * split.length * split.inner + first;
                   (split.inner == 1
                        ? accumulate<T, Combine, 1>
                        : accumulate<T, Combine, 0>)(op, input_as<T>(call, 0) + start,
                                                     output_as<T>(call) + start, split,
                                                     std::min(kLinesAtOnce, split.inner - first));
                 }
               });
}

}  // namespace

bool try_cumulative(Planner& planner, const Node& node) {
  if ((!node.is("CumSum") && !node.is("CumProd")) || !is_worth_binding(planner, node.outputs[0]))
    return false;
  return with_number_type(planner.graph()[node.inputs[0]].type.element, [&]<class T>(T /*example*/) {
    Claim claim = claim_as_it_is(node, "cumulative");
    claim.run = [&op = node.op->as<ops::Cumulative>(),
                 kernel = node.is("CumSum") ? run<T, std::plus<>> : run<T, std::multiplies<>>](
                    const KernelCall& call) { kernel(op, call); };
    planner.add(std::move(claim));
  });
}

}  // namespace sardonyx::onednn
