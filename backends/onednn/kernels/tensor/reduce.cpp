#include "backends/onednn/kernels/tensor/reduce.h"

#include <algorithm>
#include <limits>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/tensor/reduce.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

template <Reduction Kind>
constexpr float kNeutral = Kind == Reduction::Sum   ? 0
                           : Kind == Reduction::Max ? -std::numeric_limits<float>::infinity()
                                                    : std::numeric_limits<float>::infinity();

// x86's maximum and minimum return the second operand if either is NaN, so a NaN total stays.
template <Reduction Kind>
HWY_INLINE Vector combine(Vector total, Vector x) {
  if constexpr (Kind == Reduction::Sum) return hn::Add(total, x);
  return hn::IfThenElse(hn::IsNaN(x), x, Kind == Reduction::Max ? hn::Max(x, total) : hn::Min(x, total));
}

template <Reduction Kind, int Vectors, class Lanes>
HWY_INLINE void reduce_columns(const RowGrid<float>& grid, int64_t column, float divisor, float* to,
                               Lanes lanes) {
  Vector totals[Vectors];
  for (Vector& total : totals) total = splat(kNeutral<Kind>);
  for (int64_t outer = 0; outer < grid.outer_count; ++outer) {
    Vector parts[Vectors];
    for (Vector& part : parts) part = splat(kNeutral<Kind>);
    const float* row = grid.first + outer * grid.outer_stride + column;
    for (int64_t inner = 0; inner < grid.inner_count; ++inner) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        parts[v] = combine<Kind>(parts[v], lanes.load(row + inner * grid.inner_stride + v * kLanes));
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) totals[v] = combine<Kind>(totals[v], parts[v]);
  }
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v)
    lanes.store(divisor == 1 ? totals[v] : hn::Div(totals[v], splat(divisor)), to + column + v * kLanes);
}

template <Reduction Kind>
void across(const RowGrid<float>& grid, int64_t columns, float divisor, float* to) {
  int64_t column = 0;
  for (; column + 4 * kLanes <= columns; column += 4 * kLanes)
    reduce_columns<Kind, 4>(grid, column, divisor, to, AllLanes{});
  for_each_vector(columns - column, [&](int64_t at, auto lanes) HWY_ATTR {
    reduce_columns<Kind, 1>(grid, column + at, divisor, to, lanes);
  });
}

template <Reduction Kind>
void along(Rows<const float> from, int64_t rows, int64_t columns, float divisor, float* to) {
  // Summing in pieces keeps the rounding error of a long row small.
  constexpr int64_t kPiece = 4096;
  for (int64_t row = 0; row < rows; ++row) {
    Vector total = splat(kNeutral<Kind>);
    for (int64_t first = 0; first < columns; first += kPiece) {
      Vector part = splat(kNeutral<Kind>);
      for_each_vector(std::min(kPiece, columns - first), [&](int64_t at, auto lanes) HWY_ATTR {
        part = combine<Kind>(part, lanes.load(from.row(row) + first + at, kNeutral<Kind>));
      });
      total = combine<Kind>(total, part);
    }
    if (Kind == Reduction::Sum || !hn::AllFalse(kTag, hn::IsNaN(total))) {
      to[row] = hn::ReduceSum(kTag, total) / divisor;
    } else {
      to[row] = (Kind == Reduction::Max ? hn::ReduceMax(kTag, total) : hn::ReduceMin(kTag, total)) / divisor;
    }
  }
}

void across_rows(Reduction reduction, const RowGrid<float>& grid, int64_t columns, float divisor, float* to) {
  switch (reduction) {
    case Reduction::Sum: return across<Reduction::Sum>(grid, columns, divisor, to);
    case Reduction::Max: return across<Reduction::Max>(grid, columns, divisor, to);
    case Reduction::Min: return across<Reduction::Min>(grid, columns, divisor, to);
  }
}

void along_rows(Reduction reduction, Rows<const float> from, int64_t rows, int64_t columns, float divisor,
                float* to) {
  switch (reduction) {
    case Reduction::Sum: return along<Reduction::Sum>(from, rows, columns, divisor, to);
    case Reduction::Max: return along<Reduction::Max>(from, rows, columns, divisor, to);
    case Reduction::Min: return along<Reduction::Min>(from, rows, columns, divisor, to);
  }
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

void reduce_across_rows(Reduction reduction, const RowGrid<float>& grid, int64_t columns, float divisor,
                        float* to) {
  static const auto kernel = SARDONYX_DISPATCH(across_rows);
  kernel(reduction, grid, columns, divisor, to);
}

void reduce_along_rows(Reduction reduction, Rows<const float> from, int64_t rows, int64_t columns,
                       float divisor, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(along_rows);
  kernel(reduction, from, rows, columns, divisor, to);
}

void sum_deviations(Rows<const float> from, int64_t rows, int64_t columns, float* sums, float* squares) {
  static const auto kernel = SARDONYX_DISPATCH(deviations);
  kernel(from, rows, columns, sums, squares);
}

}  // namespace sardonyx::onednn::simd
#endif
