#include "backends/onednn/kernels/tensor/rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/tensor/rows.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Rows go through each pass a few at a time, so that one row's final reduction overlaps the next row's loop.
constexpr int64_t kRowsAtOnce = 8;

void softmax_few(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  float statistic[kRowsAtOnce];
  for (int64_t row = 0; row < rows; ++row) {
    Vector largest = splat(-kInfinity);
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      largest = hn::Max(largest, lanes.load(from.row(row) + at, -kInfinity));
    });
    statistic[row] = hn::ReduceMax(kTag, largest);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const Vector largest = splat(statistic[row]);
    Vector sum = hn::Zero(kTag);
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector power = exp_of_negative(hn::Sub(lanes.load(from.row(row) + at, -kInfinity), largest));
      sum = hn::Add(sum, power);
      lanes.store(power, to.row(row) + at);
    });
    statistic[row] = 1 / hn::ReduceSum(kTag, sum);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const Vector scale = splat(statistic[row]);
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      lanes.store(hn::Mul(lanes.load(to.row(row) + at), scale), to.row(row) + at);
    });
  }
}

void softmax(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; row += kRowsAtOnce) {
    softmax_few(from.from(row), to.from(row), std::min(kRowsAtOnce, rows - row), columns);
  }
}

void softmax_down(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
    Vector largest = splat(-kInfinity);
    for (int64_t row = 0; row < rows; ++row) largest = hn::Max(largest, lanes.load(from.row(row) + at));
    Vector sum = hn::Zero(kTag);
    for (int64_t row = 0; row < rows; ++row) {
      const Vector power = exp_of_negative(hn::Sub(lanes.load(from.row(row) + at), largest));
      sum = hn::Add(sum, power);
      lanes.store(power, to.row(row) + at);
    }
    const Vector scale = hn::Div(splat(1), sum);
    for (int64_t row = 0; row < rows; ++row)
      lanes.store(hn::Mul(lanes.load(to.row(row) + at), scale), to.row(row) + at);
  });
}

/// The sum of e^x for x <= 0. The terms of 1 are counted apart, since they would drown the small ones.
struct SumOfPowers {
  Vector ones;
  Vector others;

  HWY_INLINE void add(Vector x) {
    const auto is_largest = hn::Eq(x, hn::Zero(kTag));
    ones = hn::Add(ones, hn::IfThenElseZero(is_largest, splat(1)));
    others = hn::Add(others, hn::IfThenZeroElse(is_largest, exp_of_negative(x)));
  }
};

void log_softmax_along(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const float* x = from.row(row);
    Vector largest = splat(-kInfinity);
    for_each_vector(columns, [&](int64_t at, auto lanes)
                                 HWY_ATTR { largest = hn::Max(largest, lanes.load(x + at, -kInfinity)); });
    largest = hn::MaxOfLanes(kTag, largest);
    SumOfPowers sum{hn::Zero(kTag), hn::Zero(kTag)};
    for_each_vector(columns, [&](int64_t at, auto lanes)
                                 HWY_ATTR { sum.add(hn::Sub(lanes.load(x + at, -kInfinity), largest)); });
    const Vector log_sum =
        splat(std::log1p(hn::ReduceSum(kTag, sum.ones) - 1 + hn::ReduceSum(kTag, sum.others)));
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      lanes.store(hn::Sub(hn::Sub(lanes.load(x + at), largest), log_sum), to.row(row) + at);
    });
  }
}

void log_softmax_down(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
    Vector largest = splat(-kInfinity);
    for (int64_t row = 0; row < rows; ++row) largest = hn::Max(largest, lanes.load(from.row(row) + at));
    SumOfPowers sum{hn::Zero(kTag), hn::Zero(kTag)};
    for (int64_t row = 0; row < rows; ++row) sum.add(hn::Sub(lanes.load(from.row(row) + at), largest));
    float log_sums[kLanes];
    store(hn::Add(hn::Sub(sum.ones, splat(1)), sum.others), log_sums);
    for (float& value : log_sums) value = std::log1p(value);
    for (int64_t row = 0; row < rows; ++row) {
      lanes.store(hn::Sub(hn::Sub(lanes.load(from.row(row) + at), largest), load(log_sums)),
                  to.row(row) + at);
    }
  });
}

// Of `x - origin`, or of its square. Long rows are summed in pieces, whose totals are added in double.
template <bool Squared>
HWY_INLINE double mean_about(const float* row, int64_t columns, float origin) {
  constexpr int64_t kPiece = 2048;
  double total = 0;
  for (int64_t first = 0; first < columns; first += kPiece) {
    const float* piece = row + first;
    const int64_t count = std::min(kPiece, columns - first), whole = count / (4 * kLanes) * 4 * kLanes;
    const auto term = [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector x = hn::Sub(lanes.load(piece + at, origin), splat(origin));
      return Squared ? hn::Mul(x, x) : x;
    };
    const auto pair = [&](int64_t at)
                          HWY_ATTR { return hn::Add(term(at, AllLanes{}), term(at + kLanes, AllLanes{})); };
    Vector sum = hn::Zero(kTag);
    for (int64_t at = 0; at < whole; at += 4 * kLanes)
      sum = hn::Add(sum, hn::Add(pair(at), pair(at + 2 * kLanes)));
    for_each_vector(count - whole,
                    [&](int64_t at, auto lanes) HWY_ATTR { sum = hn::Add(sum, term(whole + at, lanes)); });
    total += hn::ReduceSum(kTag, sum);
  }
  return total / static_cast<double>(columns);
}

void normalize(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns, bool centre,
               float epsilon) {
  for (int64_t index = 0; index < rows; ++index) {
    const float* row = from.row(index);
    // Summing distances from an element keeps the mean accurate when it dwarfs the spread.
    const double mean = centre ? row[0] + mean_about<false>(row, columns, row[0]) : 0;
    // There, what rounding takes from the mean is a large part of each deviation, so it is put back.
    const auto origin = static_cast<float>(mean);
    const double rest = mean - origin;
    const double variance = std::max(mean_about<true>(row, columns, origin) - rest * rest, 0.0);
    const double gain = 1 / std::sqrt(variance + epsilon);
    const Vector scale = splat(static_cast<float>(gain)), shift = splat(static_cast<float>(rest * gain));
    for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
      lanes.store(hn::MulSub(hn::Sub(lanes.load(row + at), splat(origin)), scale, shift), to.row(index) + at);
    });
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void softmax_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(softmax);
  kernel(from, to, rows, columns);
}

void softmax_columns(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(softmax_down);
  kernel(from, to, rows, columns);
}

void log_softmax_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(log_softmax_along);
  kernel(from, to, rows, columns);
}

void log_softmax_columns(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns) {
  static const auto kernel = SARDONYX_DISPATCH(log_softmax_down);
  kernel(from, to, rows, columns);
}

void normalize_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns, bool centre,
                    float epsilon) {
  static const auto kernel = SARDONYX_DISPATCH(normalize);
  kernel(from, to, rows, columns, centre, epsilon);
}

}  // namespace sardonyx::onednn::simd
#endif
