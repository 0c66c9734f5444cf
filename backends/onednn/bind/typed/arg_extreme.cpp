// ArgMax and ArgMin along an outer axis, such as that of a segmentation's classes. Neighbouring lines advance
// together.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "backends/onednn/bind/typed/claimers.h"
#include "core/threads/parallel.h"
#include "ops/math/reduction.h"

namespace sardonyx::onednn {
namespace {

constexpr int64_t kLinesAtOnce = 512;

/// Of equals the first is chosen, and NaN beats every number.
template <bool Largest, class T>
void find_positions(const T* first, AxisSplit split, int64_t count, int64_t* to) {
  std::array<T, kLinesAtOnce> best;
  std::array<std::int32_t, kLinesAtOnce> positions{};
  std::copy_n(first, count, best.begin());
  for (std::int32_t position = 1; position < split.length; ++position) {
    const T* row = first + position * split.inner;
    for (int64_t i = 0; i < count; ++i) {
      const T x = row[i], bar = best[i];
      const int loses = Largest ? x <= bar : x >= bar,
                is_settled = std::is_floating_point_v<T> && std::isnan(bar);
      positions[i] += (position - positions[i]) & ((loses | is_settled) - 1);
      best[i] = (loses | is_settled) != 0 ? bar : x;
    }
  }
  std::copy_n(positions.begin(), count, to);
}

template <class T>
void run(const KernelCall& call, AxisSplit split, bool largest) {
  const int64_t bands = ceil_div(split.inner, kLinesAtOnce);
  const int64_t grain = grain_for(split.length * std::min(split.inner, kLinesAtOnce));
  parallel_for(split.outer * bands, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t outer = task / bands, inner = task % bands * kLinesAtOnce;
      (largest ? find_positions<true, T>
               : find_positions<false, T>)(input_as<T>(call, 0) + outer * split.length * split.inner + inner,
                                           split, std::min(kLinesAtOnce, split.inner - inner),
                                           output_as<int64_t>(call) + outer * split.inner + inner);
    }
  });
}

}  // namespace

bool try_outer_arg_extreme(Planner& planner, const Node& node) {
  if ((!node.is("ArgMax") && !node.is("ArgMin")) || !is_worth_binding(planner, node.inputs[0])) return false;
  const auto& op = node.op->as<ops::ArgExtreme>();
  const Shape& shape = planner.shape(node.inputs[0]);
  const AxisSplit split = split_at_axis(shape, normalize_axis(op.axis, std::ssize(shape)));
  if (op.select_last_index || split.inner == 1 || split.length > std::numeric_limits<std::int32_t>::max())
    return false;
  return with_number_type(planner.graph()[node.inputs[0]].type.element, [&]<class T>(T /*example*/) {
    Claim claim = claim_as_it_is(node, "selection");
    claim.run = [split, largest = node.is("ArgMax")](const KernelCall& call) {
      run<T>(call, split, largest);
    };
    planner.add(std::move(claim));
  });
}

}  // namespace sardonyx::onednn
