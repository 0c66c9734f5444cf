#include "backends/onednn/kernels/attention/tiles.h"

#include <algorithm>
#include <limits>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/attention/tiles.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();
constexpr int64_t kFloatsInLine = 16;

int64_t lanes_for(int64_t queries) {
  return int64_t{kLanes} * (queries <= kLanes ? 1 : queries <= int64_t{2} * kLanes ? 2 : kMaxVectors);
}

/// `c = c * correction + a b`, where `a` has any strides, and `b` and `c` have a lane for each query.
struct LaneProduct {
  const float* a;
  int64_t m_stride, k_stride, k;
  const float* b;
  const float* correction;
  float* c;
};

template <int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const LaneProduct product, int64_t row) {
  constexpr int64_t kWidth = int64_t{Vectors} * kLanes;
  const float *a = product.a + row * product.m_stride, *b = product.b;
  float* c = product.c + row * kWidth;
  Vector sums[Rows][Vectors];
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { sums[r][v] = splat(0); });
  for (int64_t k = 0; k < product.k; ++k, a += product.k_stride, b += kWidth) {
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      sums[r][v] = hn::MulAdd(splat(a[r * product.m_stride]), load(b + v * kLanes), sums[r][v]);
    });
  }
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    float* to = c + r * kWidth + v * kLanes;
    store(product.correction == nullptr
              ? sums[r][v]
              : hn::MulAdd(load(to), load(product.correction + v * kLanes), sums[r][v]),
          to);
  });
}

template <int Vectors>
void multiply_tiles(const LaneProduct& product, int64_t m) {
  int64_t row = 0;
  for (; row + kTileRows <= m && m - row != 8; row += kTileRows)
    multiply_tile<kTileRows, Vectors>(product, row);
  for (; row + 4 <= m; row += 4) multiply_tile<4, Vectors>(product, row);
  for (; row < m; ++row) multiply_tile<1, Vectors>(product, row);
}

void multiply(const LaneProduct& product, int64_t m, int64_t width) {
  if (width == kLanes) return multiply_tiles<1>(product, m);
  if (width == int64_t{2} * kLanes) return multiply_tiles<2>(product, m);
  multiply_tiles<kMaxVectors>(product, m);
}

void score_wide(Rows<const float> keys, int64_t count, int64_t size, const float* queries, int64_t width,
                float* scores) {
  multiply({keys.data, keys.stride, 1, size, queries, nullptr, scores}, count, width);
}

void weigh_wide(Rows<const float> values, int64_t count, int64_t size, const float* weights, int64_t width,
                const float* correction, float* results) {
  multiply({values.data, 1, values.stride, count, weights, correction, results}, size, width);
}

void hide_wide(float* scores, int64_t count, int64_t width, std::int32_t first_key, const std::int32_t* first,
               const std::int32_t* end) {
  for (int64_t lane = 0; lane < width; lane += kLanes) {
    const Integers low = hn::LoadU(kIntegers, first + lane), high = hn::LoadU(kIntegers, end + lane);
    for (std::int32_t i = 0; i < count; ++i) {
      const Integers key = hn::Set(kIntegers, first_key + i);
      const auto is_seen = hn::RebindMask(kTag, hn::AndNot(hn::Lt(key, low), hn::Lt(key, high)));
      float* at = scores + i * width + lane;
      store(hn::IfThenElse(is_seen, load(at), splat(kHidden)), at);
    }
  }
}

// While every key has been hidden there is no largest score to take off.
HWY_INLINE Vector origin_for(Vector largest) {
  return hn::IfThenZeroElse(hn::Eq(largest, splat(kHidden)), largest);
}

void exponentiate_wide(float* scores, int64_t count, int64_t width, const RunningSoftmax& running) {
  for (int64_t lane = 0; lane < width; lane += kLanes) {
    const Vector before = load(running.largest + lane);
    Vector largest = before, sum = splat(0);
    for (int64_t i = 0; i < count; ++i) largest = hn::Max(load(scores + i * width + lane), largest);
    const Vector origin = origin_for(largest), correction = exp_of_negative(hn::Sub(before, origin));
    for (int64_t i = 0; i < count; ++i) {
      const Vector weight = exp_of_negative(hn::Sub(load(scores + i * width + lane), origin));
      store(weight, scores + i * width + lane);
      sum = hn::Add(sum, weight);
    }
    store(largest, running.largest + lane);
    store(correction, running.correction + lane);
    store(hn::MulAdd(load(running.sum + lane), correction, sum), running.sum + lane);
  }
}

HWY_INLINE void prefetch(const float* row, int64_t size) {
  for (int64_t at = 0; at < size; at += kFloatsInLine) __builtin_prefetch(row + at);
}

template <int Keys>
HWY_INLINE void score_keys(Rows<const float> keys, int64_t size, const float* query, float* scores) {
  Vector sums[Keys];
  for_each_accumulator<Keys, 1>([&](int i, int /*vector*/) HWY_ATTR { sums[i] = splat(0); });
  for_each_vector(size, [&](int64_t at, auto lanes) HWY_ATTR {
    const Vector part = lanes.load(query + at);
    for_each_accumulator<Keys, 1>([&](int i, int /*vector*/) HWY_ATTR {
      sums[i] = hn::MulAdd(lanes.load(keys.row(i) + at), part, sums[i]);
    });
  });
  if constexpr (Keys == 1) {
    *scores = hn::ReduceSum(kTag, sums[0]);
  } else {
    // Each step halves the lanes that a key takes, until every block of four has a part of each key's sum.
    const auto fold = [](Vector a, Vector b) HWY_ATTR {
      return hn::Add(hn::InterleaveLower(kTag, a, b), hn::InterleaveUpper(kTag, a, b));
    };
    Vector total = fold(fold(sums[0], sums[2]), fold(sums[1], sums[3]));
    if constexpr (kLanes > 4) total = hn::Add(total, hn::SwapAdjacentBlocks(total));
    if constexpr (kLanes > 8) total = hn::Add(total, hn::ConcatLowerUpper(kTag, total, total));
    constexpr hn::Full128<float> kFour;
    hn::StoreU(hn::ResizeBitCast(kFour, total), kFour, scores);
  }
}

HWY_FLATTEN void score_narrow(Rows<const float> keys, int64_t count, int64_t size, Rows<const float> queries,
                              int64_t rows, Rows<float> scores, Rows<const float> upcoming) {
  int64_t key = 0;
  for (; key + 4 <= count; key += 4) {
    for (int i = 0; i < 4; ++i) prefetch(upcoming.row(key + i), size);
    for (int64_t row = 0; row < rows; ++row)
      score_keys<4>(keys.from(key), size, queries.row(row), scores.row(row) + key);
  }
  for (; key < count; ++key) {
    for (int64_t row = 0; row < rows; ++row)
      score_keys<1>(keys.from(key), size, queries.row(row), scores.row(row) + key);
  }
}

void exponentiate_narrow(Rows<float> scores, int64_t count, int64_t rows, const RunningSoftmax& running) {
  for (int64_t row = 0; row < rows; ++row) {
    const Vector before = splat(running.largest[row]);
    Vector largest = before, sum = splat(0);
    for_each_vector(count, [&](int64_t at, auto lanes) HWY_ATTR {
      largest = hn::Max(lanes.load(scores.row(row) + at, kHidden), largest);
    });
    largest = hn::MaxOfLanes(kTag, largest);
    const Vector origin = origin_for(largest);
    for_each_vector(count, [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector weight = exp_of_negative(hn::Sub(lanes.load(scores.row(row) + at, kHidden), origin));
      lanes.store(weight, scores.row(row) + at);
      sum = hn::Add(sum, weight);
    });
    running.largest[row] = hn::GetLane(largest);
    running.correction[row] = hn::GetLane(exp_of_negative(hn::Sub(before, origin)));
    running.sum[row] = running.sum[row] * running.correction[row] + hn::ReduceSum(kTag, sum);
  }
}

struct RowProduct {
  Rows<const float> values;
  int64_t count;
  Rows<const float> weights;
  const float* correction;
  Rows<float> results;
  Rows<const float> upcoming;
};

template <int Rows, int Vectors, class Lanes>
HWY_NOINLINE HWY_FLATTEN void weigh_tile(const RowProduct product, int64_t row, int64_t column, Lanes lanes) {
  Vector sums[Rows][Vectors];
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR { sums[r][v] = splat(0); });
  for (int64_t key = 0; key < product.count; ++key) {
    prefetch(product.upcoming.row(key) + column, int64_t{Vectors} * kLanes);
    for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
      sums[r][v] = hn::MulAdd(splat(product.weights.row(row + r)[key]),
                              lanes.load(product.values.row(key) + column + v * kLanes), sums[r][v]);
    });
  }
  for_each_accumulator<Rows, Vectors>([&](int r, int v) HWY_ATTR {
    float* to = product.results.row(row + r) + column + v * kLanes;
    lanes.store(product.correction == nullptr
                    ? sums[r][v]
                    : hn::MulAdd(lanes.load(to), splat(product.correction[row + r]), sums[r][v]),
                to);
  });
}

template <int Rows>
void weigh_some(const RowProduct& product, int64_t row, int64_t size) {
  constexpr int kVectors = 4;
  constexpr int64_t kColumns = int64_t{kVectors} * kLanes;
  int64_t column = 0;
  for (; column + kColumns <= size; column += kColumns)
    weigh_tile<Rows, kVectors>(product, row, column, AllLanes{});
  for (; column < size; column += kLanes)
    weigh_tile<Rows, 1>(product, row, column, FirstLanes{std::min<std::size_t>(kLanes, size - column)});
}

void weigh_narrow(Rows<const float> values, int64_t count, int64_t size, Rows<const float> weights,
                  int64_t rows, const float* correction, Rows<float> results, Rows<const float> upcoming) {
  const RowProduct product{values, count, weights, correction, results, upcoming};
  int64_t row = 0;
  for (; row + 3 <= rows && rows - row != 4; row += 3) weigh_some<3>(product, row, size);
  for (; row + 2 <= rows; row += 2) weigh_some<2>(product, row, size);
  if (row < rows) weigh_some<1>(product, row, size);
}

MaskSpan find_span(const float* mask, int64_t count, float hides_from) {
  const auto are_hidden = [&](int64_t at) HWY_ATTR {
    return hn::AllTrue(kTag, hn::Le(load(mask + at), splat(hides_from)));
  };
  int64_t first = 0, end = count;
  while (first + kLanes <= end && are_hidden(first)) first += kLanes;
  while (first < end && mask[first] <= hides_from) ++first;
  if (first == end) return {0, count, false};
  while (end - kLanes >= first && are_hidden(end - kLanes)) end -= kLanes;
  while (mask[end - 1] <= hides_from) --end;
  Vector bits = splat(0);
  for_each_vector(end - first, [&](int64_t at, auto lanes)
                                   HWY_ATTR { bits = hn::Or(bits, lanes.load(mask + first + at)); });
  return {first, end, hn::AllTrue(kTag, hn::Eq(bits, splat(0)))};
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

int64_t query_lanes_for(int64_t queries) {
  static const auto kernel = SARDONYX_DISPATCH(lanes_for);
  return kernel(queries);
}

void score_lanes(Rows<const float> keys, int64_t count, int64_t size, const float* queries, int64_t width,
                 float* scores) {
  static const auto kernel = SARDONYX_DISPATCH(score_wide);
  kernel(keys, count, size, queries, width, scores);
}

void hide_lanes(float* scores, int64_t count, int64_t width, std::int32_t first_key,
                const std::int32_t* first, const std::int32_t* end) {
  static const auto kernel = SARDONYX_DISPATCH(hide_wide);
  kernel(scores, count, width, first_key, first, end);
}

void exponentiate_lanes(float* scores, int64_t count, int64_t width, const RunningSoftmax& running) {
  static const auto kernel = SARDONYX_DISPATCH(exponentiate_wide);
  kernel(scores, count, width, running);
}

void weigh_lanes(Rows<const float> values, int64_t count, int64_t size, const float* weights, int64_t width,
                 const float* correction, float* results) {
  static const auto kernel = SARDONYX_DISPATCH(weigh_wide);
  kernel(values, count, size, weights, width, correction, results);
}

void score_rows(Rows<const float> keys, int64_t count, int64_t size, Rows<const float> queries, int64_t rows,
                Rows<float> scores, Rows<const float> upcoming) {
  static const auto kernel = SARDONYX_DISPATCH(score_narrow);
  kernel(keys, count, size, queries, rows, scores, upcoming);
}

void exponentiate_rows(Rows<float> scores, int64_t count, int64_t rows, const RunningSoftmax& running) {
  static const auto kernel = SARDONYX_DISPATCH(exponentiate_narrow);
  kernel(scores, count, rows, running);
}

void weigh_rows(Rows<const float> values, int64_t count, int64_t size, Rows<const float> weights,
                int64_t rows, const float* correction, Rows<float> results, Rows<const float> upcoming) {
  static const auto kernel = SARDONYX_DISPATCH(weigh_narrow);
  kernel(values, count, size, weights, rows, correction, results, upcoming);
}

MaskSpan visible_span(const float* mask, int64_t count, float hides_from) {
  static const auto kernel = SARDONYX_DISPATCH(find_span);
  return kernel(mask, count, hides_from);
}

}  // namespace sardonyx::onednn::simd
#endif
