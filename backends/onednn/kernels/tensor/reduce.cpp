#include "backends/onednn/kernels/tensor/reduce.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/tensor/reduce.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

template <Reduction Kind, class T, class From = T>
struct Reducer {
  static constexpr hn::ScalableTag<T> kNumbers{};
  static constexpr int64_t kWidth = hn::MaxLanes(kNumbers);
  using Numbers = hn::Vec<hn::ScalableTag<T>>;
  using Limits = std::numeric_limits<T>;
  static constexpr bool kSquares = Kind == Reduction::SumOfSquares,
                        kSums = kSquares || Kind == Reduction::Sum;

  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest = Limits::has_infinity ? -kHighest : Limits::lowest();
  static HWY_INLINE Numbers neutral() {
    if constexpr (Kind == Reduction::Product) return hn::Set(kNumbers, 1);
    return hn::Set(kNumbers, kSums ? 0 : Kind == Reduction::Max ? kLowest : kHighest);
  }

  static HWY_INLINE T term(From x) { return kSquares ? T{x} * x : x; }

  /// Lanes past `count` are neutral.
  static HWY_INLINE Numbers terms(const From* from, int64_t count = kWidth) {
    if constexpr (!kSquares) {
      return count == kWidth ? hn::LoadU(kNumbers, from) : hn::LoadNOr(neutral(), kNumbers, from, count);
    } else {
      const Numbers x =
          hn::PromoteTo(kNumbers, hn::LoadN(hn::Rebind<From, decltype(kNumbers)>(), from, count));
      return hn::Mul(x, x);
    }
  }

  // x86's maximum and minimum return the second operand if either is NaN, so a NaN total stays. A mask of
  // ones is a NaN.
  static HWY_INLINE Numbers combine(Numbers total, Numbers x) {
    if constexpr (kSums) return hn::Add(total, x);
    if constexpr (Kind == Reduction::Product) return hn::Mul(total, x);
    const Numbers best = Kind == Reduction::Max ? hn::Max(x, total) : hn::Min(x, total);
    if constexpr (std::is_floating_point_v<T>) return hn::Or(best, hn::VecFromMask(kNumbers, hn::IsNaN(x)));
    return best;
  }

  static HWY_INLINE T combine_lanes(Numbers total) {
    if constexpr (kSums) return hn::ReduceSum(kNumbers, total);
    if constexpr (Kind == Reduction::Product) {
      T factors[kWidth];
      hn::StoreU(total, kNumbers, factors);
      return std::accumulate(factors, factors + kWidth, T{1}, std::multiplies());
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (!hn::AllFalse(kNumbers, hn::IsNaN(total))) return Limits::quiet_NaN();
    }
    return Kind == Reduction::Max ? hn::ReduceMax(kNumbers, total) : hn::ReduceMin(kNumbers, total);
  }

  /// Unless it `IsWhole`, there is one vector, of which `count` lanes are used.
  template <int Vectors, bool IsWhole>
  static HWY_INLINE void reduce_columns(const RowGrid<From>& grid, int64_t column, int64_t count, T divisor,
                                        T* to) {
    const auto load_at = [&](const From* from) HWY_ATTR { return terms(from, IsWhole ? kWidth : count); };
    const int64_t step = grid.inner_stride;
    Numbers totals[Vectors];
    for (Numbers& total : totals) total = neutral();
    for (int64_t outer = 0; outer < grid.outer_count && grid.inner_count > 0; ++outer) {
      // A sum of partial sums has a smaller error.
      Numbers parts[Vectors];
      const From* row = grid.first + outer * grid.outer_stride + column;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) parts[v] = load_at(row + v * kWidth);
      int64_t inner = 1;
      // A single total would wait for itself at every row.
      for (; Vectors == 1 && inner + 4 <= grid.inner_count; inner += 4) {
        const auto pair = [&](int64_t first) HWY_ATTR {
          return combine(load_at(row + first * step), load_at(row + (first + 1) * step));
        };
        parts[0] = combine(parts[0], combine(pair(inner), pair(inner + 2)));
      }
      for (; inner < grid.inner_count; ++inner) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
          parts[v] = combine(parts[v], load_at(row + inner * step + v * kWidth));
      }
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        totals[v] = !kSums && outer == 0 ? parts[v] : combine(totals[v], parts[v]);
    }
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      if constexpr (std::is_floating_point_v<T>) {
        if (divisor != 1) totals[v] = hn::Div(totals[v], hn::Set(kNumbers, divisor));
      }
      store_some(totals[v], to + column + v * kWidth, count);
    }
  }

  static void across(const RowGrid<From>& grid, int64_t columns, T divisor, T* to) {
    int64_t column = 0;
    for (; column + 4 * kWidth <= columns; column += 4 * kWidth)
      reduce_columns<4, true>(grid, column, kWidth, divisor, to);
    for (; column + kWidth <= columns; column += kWidth)
      reduce_columns<1, true>(grid, column, kWidth, divisor, to);
    if (column < columns) reduce_columns<1, false>(grid, column, columns - column, divisor, to);
  }

  static HWY_INLINE Numbers reduce_piece(const From* x, int64_t count) {
    Numbers part = neutral();
    int64_t at = 0;
    for (; at + 4 * kWidth <= count; at += 4 * kWidth) {
      const auto pair = [&](int64_t first)
                            HWY_ATTR { return combine(terms(x + first), terms(x + first + kWidth)); };
      part = combine(part, combine(pair(at), pair(at + 2 * kWidth)));
    }
    for (; at < count; at += kWidth) part = combine(part, terms(x + at, count - at));
    return part;
  }

  static void along(Rows<const From> from, int64_t rows, int64_t columns, T divisor, T* to) {
    if (kSums && std::is_floating_point_v<T> && columns < kLanes) {
      for (int64_t row = 0; row < rows; ++row)
        to[row] = std::accumulate(from.row(row), from.row(row) + columns, T{0},
                                  [](T sum, From x) { return sum + term(x); }) /
                  divisor;
      return;
    }
    if (Kind == Reduction::Product && columns < 4 * kWidth) {
      for (int64_t row = 0; row < rows; ++row)
        to[row] = std::accumulate(from.row(row), from.row(row) + columns, T{1}, std::multiplies());
      return;
    }
    // Summing in pieces keeps the rounding error of a long row small.
    constexpr int64_t kPiece = 4096;
    for (int64_t row = 0; row < rows; ++row) {
      Numbers total = reduce_piece(from.row(row), std::min(kPiece, columns));
      for (int64_t first = kPiece; first < columns; first += kPiece)
        total = combine(total, reduce_piece(from.row(row) + first, std::min(kPiece, columns - first)));
      to[row] = std::is_floating_point_v<T> ? combine_lanes(total) / divisor : combine_lanes(total);
    }
  }
};

/// Calls `body` with the reducer, if the type has one of that kind.
template <class T, class From, class Body>
HWY_INLINE void with_reducer(Reduction reduction, const Body& body) {
  if constexpr (!std::is_same_v<From, T>) {
    body(Reducer<Reduction::SumOfSquares, T, From>());
  } else {
    if (reduction == Reduction::Max) return body(Reducer<Reduction::Max, T>());
    if (reduction == Reduction::Min) return body(Reducer<Reduction::Min, T>());
    if constexpr (std::is_same_v<T, double>) {
      if (reduction == Reduction::Product) return body(Reducer<Reduction::Product, T>());
    }
    if constexpr (sizeof(T) > 1) body(Reducer<Reduction::Sum, T>());
  }
}

// The two types come as a pair, since the macros that dispatch take no comma.
template <class Types, class From = Types::first_type, class T = Types::second_type>
void across_rows(Reduction reduction, const RowGrid<From>& grid, int64_t columns, T divisor, T* to) {
  with_reducer<T, From>(reduction,
                        [&](auto reducer) HWY_ATTR { reducer.across(grid, columns, divisor, to); });
}

template <class Types, class From = Types::first_type, class T = Types::second_type>
void along_rows(Reduction reduction, Rows<const From> from, int64_t rows, int64_t columns, T divisor, T* to) {
  with_reducer<T, From>(reduction,
                        [&](auto reducer) HWY_ATTR { reducer.along(from, rows, columns, divisor, to); });
}

// x - x has no bit set for a finite x.
bool are_finite(Rows<const float> from, int64_t rows, int64_t columns) {
  Vector bits = splat(0);
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector x = lanes.load(from.row(row) + at);
      bits = hn::Or(bits, hn::Sub(x, x));
    });
  }
  return hn::AllFalse(kTag, hn::IsNaN(bits));
}

void deviations(Rows<const float> from, int64_t rows, int64_t columns, float* sums, float* squares) {
  for_each_vector(columns, [=](int64_t at, auto lanes) HWY_ATTR {
    const Vector origin = lanes.load(from.data + at);
    Vector sum = splat(0);
    Vector square = splat(0);
    for (int64_t row = 0; row < rows; ++row) {
      const Vector deviation = hn::Sub(lanes.load(from.row(row) + at), origin);
      sum = hn::Add(sum, deviation);
      square = hn::MulAdd(deviation, deviation, square);
    }
    lanes.store(sum, sums + at);
    lanes.store(square, squares + at);
  });
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

template <class T, class From>
void reduce_across_rows(Reduction reduction, const RowGrid<From>& grid, int64_t columns,
                        std::type_identity_t<T> divisor, T* to) {
  using Types = std::pair<From, T>;
  static const auto kernel = SARDONYX_DISPATCH(across_rows<Types>);
  kernel(reduction, grid, columns, divisor, to);
}

template <class T, class From>
void reduce_along_rows(Reduction reduction, std::type_identity_t<Rows<const From>> from, int64_t rows,
                       int64_t columns, std::type_identity_t<T> divisor, T* to) {
  using Types = std::pair<From, T>;
  static const auto kernel = SARDONYX_DISPATCH(along_rows<Types>);
  kernel(reduction, from, rows, columns, divisor, to);
}

template void reduce_across_rows(Reduction, const RowGrid<float>&, int64_t, float, float*);
template void reduce_along_rows(Reduction, Rows<const float>, int64_t, int64_t, float, float*);
template void reduce_across_rows(Reduction, const RowGrid<double>&, int64_t, double, double*);
template void reduce_along_rows(Reduction, Rows<const double>, int64_t, int64_t, double, double*);
template void reduce_across_rows(Reduction, const RowGrid<std::int32_t>&, int64_t, std::int32_t,
                                 std::int32_t*);
template void reduce_along_rows(Reduction, Rows<const std::int32_t>, int64_t, int64_t, std::int32_t,
                                std::int32_t*);
template void reduce_across_rows(Reduction, const RowGrid<int64_t>&, int64_t, int64_t, int64_t*);
template void reduce_along_rows(Reduction, Rows<const int64_t>, int64_t, int64_t, int64_t, int64_t*);
template void reduce_across_rows(Reduction, const RowGrid<std::int8_t>&, int64_t, std::int8_t, std::int8_t*);
template void reduce_along_rows(Reduction, Rows<const std::int8_t>, int64_t, int64_t, std::int8_t,
                                std::int8_t*);
template void reduce_across_rows(Reduction, const RowGrid<std::uint8_t>&, int64_t, std::uint8_t,
                                 std::uint8_t*);
template void reduce_along_rows(Reduction, Rows<const std::uint8_t>, int64_t, int64_t, std::uint8_t,
                                std::uint8_t*);
template void reduce_across_rows(Reduction, const RowGrid<float>&, int64_t, double, double*);
template void reduce_along_rows<double, float>(Reduction, Rows<const float>, int64_t, int64_t, double,
                                               double*);

bool all_finite(Rows<const float> from, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(are_finite);
  return kernel(from, rows, columns);
}

void sum_deviations(Rows<const float> from, int64_t rows, int64_t columns, float* sums, float* squares) {
  static const auto kernel = SARDONYX_DISPATCH(deviations);
  kernel(from, rows, columns, sums, squares);
}

}  // namespace sardonyx::onednn::simd
#endif
