// CumSum and CumProd.
#include "backends/onednn/kernels/typed/cumulative.h"

#include <algorithm>

#include "backends/onednn/bind/typed/claimers.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "ops/math/reduction.h"

namespace sardonyx::onednn {
namespace {

template <class T>
void run(const ops::Cumulative& op, bool multiplies, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const AxisSplit split =
      split_at_axis(x.shape(), normalize_axis(scalar_of<int64_t>(call.input(1)), x.rank()));
  // Threads that shared a few neighbouring lines would share their cache lines too.
  constexpr int64_t kFewestLines = 256;
  const int64_t at_once = std::clamp(round_up(split.inner / worker_count(), kFewestLines), kFewestLines,
                                     simd::Accumulation::kMostLines);
  const int64_t groups = ceil_div(split.inner, at_once), first_step = op.reverse ? split.length - 1 : 0;
  parallel_for(split.outer * groups, grain_for(split.length * std::min(split.inner, at_once)),
               [&](int64_t begin, int64_t end) {
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t first = task % groups * at_once,
                                 start = (task / groups * split.length + first_step) * split.inner + first;
                   simd::accumulate(
                       {multiplies, op.exclusive, split.length, op.reverse ? -split.inner : split.inner,
                        std::min(at_once, split.inner - first)},
                       input_as<T>(call, 0) + start, output_as<T>(call) + start);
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
                 multiplies = node.is("CumProd")](const KernelCall& call) { run<T>(op, multiplies, call); };
    planner.add(std::move(claim));
  });
}

}  // namespace sardonyx::onednn
