// Each reduction is a small reducer, which is given its elements in order by `add` and then asked for
// `result`. Reducers have no default member values, so that a block of them costs nothing until it is used.
#include "ops/math/reduction.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/reduction_walk.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

constexpr auto same = [](auto x) { return x; };
constexpr auto square = [](auto x) { return scalar::multiply(x, x); };
constexpr auto square_root = [](double x) { return std::sqrt(x); };
constexpr auto logarithm = [](double x) { return std::log(x); };

template <class T, auto Combine, auto Before = same, auto After = same>
struct Fold {
  T total;

  void add(T x) { total = Combine(total, Before(x)); }
  T result() const { return After(total); }
};

template <class T>
struct Mean {
  T total;
  int64_t count;

  void add(T x) {
    total = scalar::add(total, x);
    ++count;
  }
  T result() const { return std::integral<T> && count == 0 ? 0 : total / static_cast<T>(count); }
};

/// Sums exp(x - largest), so that nothing overflows. The largest's own 1 stays out of the sum, where it would
/// drown small terms.
struct LogSumExp {
  double largest;
  double others;

  void add(double x) {
    if (x > largest) {
      others = (others + 1) * std::exp(largest - x);
      largest = x;
    } else {
      others += x == largest ? 1 : std::exp(x - largest);
    }
  }
  double result() const { return largest + std::log1p(others); }
};

constexpr LogSumExp kNoTerms{.largest = -INFINITY, .others = 0};

/// NaN beats every number, as in NumPy.
template <class T, class Beats>
struct BestIndex {
  bool last_wins_ties;
  T best;
  int64_t best_index;
  int64_t count;

  static bool beats(T a, T b) { return Beats{}(a, b) || (scalar::is_nan(a) && !scalar::is_nan(b)); }

  void add(T x) {
    if (count == 0 || (last_wins_ties ? !beats(best, x) : beats(x, best))) {
      best = x;
      best_index = count;
    }
    ++count;
  }
  int64_t result() const { return best_index; }
};

template <ComputeType T, class Reducer>
void reduce_axes(const Tensor& x, AxisSet axes, Tensor& y, Reducer initial) {
  using Result = decltype(initial.result());
  const ReductionWalk walk(x.shape(), axes);
  walk.for_each_group([&](const ReductionWalk::Group& group) {
    BlockBuffer<Reducer> reducer_buffer;
    const std::span<Reducer> reducers = reducer_buffer.first(group.width);
    for (Reducer& reducer : reducers) reducer = initial;

    walk.for_each_read(group, [&](int64_t offset, int64_t count) {
      BlockBuffer<T> buffer;
      const std::span<T> values = buffer.first(count);
      widen(x, offset, values);
      Reducer* reducer = reducers.data();
      if (group.width == 1) {
        for (const T value : values) reducer->add(value);
      } else {
        for (const T value : values) (reducer++)->add(value);
      }
    });

    BlockBuffer<Result> buffer;
    const std::span<Result> results = buffer.first(group.width);
    for (int64_t i = 0; i < group.width; ++i) results[i] = reducers[i].result();
    narrow<Result>(results, y, group.position);
  });
}

template <ComputeType T, class Reducer>
void reduce(const ops::Reduce& op, const KernelCall& call, Reducer initial) {
  const Tensor& x = call.input(0);
  const Ints listed = call.has_input(1) ? widen<int64_t>(call.input(1)) : Ints{};
  reduce_axes<T>(x, op.reduced_axes(listed, x.rank()), call.output(0), initial);
}

template <auto Combine, int Identity, auto Before = same>
void reduce_by_folding(const ops::Reduce& op, const KernelCall& call) {
  with_compute_type(call.input(0).type(),
                    [&]<class T>() { reduce<T>(op, call, Fold<T, Combine, Before>{Identity}); });
}

void reduce_min(const ops::Reduce& op, const KernelCall& call) {
  const ElementType type = call.input(0).type();
  with_compute_type(
      type, [&]<class T>() { reduce<T>(op, call, Fold<T, scalar::minimum>{scalar::highest<T>(type)}); });
}

void reduce_max(const ops::Reduce& op, const KernelCall& call) {
  const ElementType type = call.input(0).type();
  with_compute_type(
      type, [&]<class T>() { reduce<T>(op, call, Fold<T, scalar::maximum>{scalar::lowest<T>(type)}); });
}

void reduce_mean(const ops::Reduce& op, const KernelCall& call) {
  with_compute_type(call.input(0).type(), [&]<class T>() { reduce<T>(op, call, Mean<T>{}); });
}

// The next three are irrational, so for integers too they are computed in double, and then truncated.

void reduce_l2(const ops::Reduce& op, const KernelCall& call) {
  reduce<double>(op, call, Fold<double, scalar::add, square, square_root>{});
}

void reduce_log_sum(const ops::Reduce& op, const KernelCall& call) {
  reduce<double>(op, call, Fold<double, scalar::add, same, logarithm>{});
}

void reduce_log_sum_exp(const ops::Reduce& op, const KernelCall& call) { reduce<double>(op, call, kNoTerms); }

template <class Beats>
void arg_extreme(const ops::ArgExtreme& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int axis = normalize_axis(op.axis, x.rank());
  if (x.shape()[axis] == 0)
    invalid_input("axis {} of {} has no element to choose", axis, to_string(x.shape()));
  with_compute_type(x.type(), [&]<class T>() {
    reduce_axes<T>(x, AxisSet().set(axis), call.output(0),
                   BestIndex<T, Beats>{.last_wins_ties = op.select_last_index});
  });
}

/// Accumulates `width` neighbouring lines, the first of which starts at `start`.
template <ComputeType T, auto Combine, int Identity>
void accumulate_lines(const ops::Cumulative& op, const KernelCall& call, AxisSplit split, int64_t start,
                      int64_t width) {
  BlockBuffer<T> total_buffer, value_buffer;
  const std::span<T> totals = total_buffer.first(width), values = value_buffer.first(width);
  std::ranges::fill(totals, Identity);
  for (int64_t step = 0; step < split.length; ++step) {
    const int64_t offset = start + (op.reverse ? split.length - 1 - step : step) * split.inner;
    widen(call.input(0), offset, values);
    if (op.exclusive) narrow<T>(totals, call.output(0), offset);
    for (int64_t i = 0; i < width; ++i) totals[i] = Combine(totals[i], values[i]);
    if (!op.exclusive) narrow<T>(totals, call.output(0), offset);
  }
}

template <auto Combine, int Identity>
void cumulative(const ops::Cumulative& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const AxisSplit split =
      split_at_axis(x.shape(), normalize_axis(scalar_of<int64_t>(call.input(1)), x.rank()));
  const auto accumulate =
      with_compute_type(x.type(), []<class T>() { return &accumulate_lines<T, Combine, Identity>; });
  parallel_for(split.outer * split.inner, grain_for(split.length), [&](int64_t line, int64_t end) {
    while (line < end) {
      const int64_t outer = line / split.inner, inner = line % split.inner;
      const int64_t width = std::min({kBlockElements, split.inner - inner, end - line});
      accumulate(op, call, split, outer * split.length * split.inner + inner, width);
      line += width;
    }
  });
}

void log_cum_sum_exp(const ops::LogCumSumExp& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const AxisSplit split = split_at_axis(x.shape(), normalize_axis(op.axis, x.rank()));
  transform_lanes(x, split, &call.output(0), [](int64_t, std::span<double> lane) {
    LogSumExp prefix = kNoTerms;
    for (double& value : lane) {
      prefix.add(value);
      value = prefix.result();
    }
  });
}

}  // namespace

Family reduction_kernels() {
  return {
      {"ReduceSum", kernel<reduce_by_folding<scalar::add, 0>>},
      {"ReduceProd", kernel<reduce_by_folding<scalar::multiply, 1>>},
      {"ReduceL1", kernel<reduce_by_folding<scalar::add, 0, scalar::magnitude>>},
      {"ReduceSumSquare", kernel<reduce_by_folding<scalar::add, 0, square>>},
      {"ReduceMin", kernel<reduce_min>},
      {"ReduceMax", kernel<reduce_max>},
      {"ReduceMean", kernel<reduce_mean>},
      {"ReduceL2", kernel<reduce_l2>},
      {"ReduceLogSum", kernel<reduce_log_sum>},
      {"ReduceLogSumExp", kernel<reduce_log_sum_exp>},
      {"ArgMax", kernel<arg_extreme<std::greater<>>>},
      {"ArgMin", kernel<arg_extreme<std::less<>>>},
      {"CumSum", kernel<cumulative<scalar::add, 0>>},
      {"CumProd", kernel<cumulative<scalar::multiply, 1>>},
      {"LogCumSumExp", kernel<log_cum_sum_exp>},
  };
}

}  // namespace sardonyx::reference
