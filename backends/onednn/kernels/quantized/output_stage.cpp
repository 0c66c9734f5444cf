#include "backends/onednn/kernels/quantized/output_stage.h"

#include <array>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/quantized/output_stage.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/quantized/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

using std::int32_t;

// One vector of columns, down all rows.
template <bool AreFloats>
class Columns {
 public:
  HWY_INLINE Columns(const IntegerSums& sums, int64_t at)
      : rows_(sums.data.from(0, at)),
        column_(sums.block.column + std::min(at, sums.block.columns)),
        count_(std::clamp<int64_t>(sums.block.columns - at, 0, kLanes)),
        excess_(sums.column_sums != nullptr
                    ? hn::Mul(hn::LoadN(kIntegers, sums.column_sums + (column_ - sums.block.column), count_),
                              hn::Set(kIntegers, sums.input_zero_point))
                    : hn::Zero(kIntegers)) {}

  /// From a table for the whole result, with 0 past the block's end.
  template <class T>
  HWY_INLINE auto of(const T* table) const {
    return hn::LoadN(hn::ScalableTag<T>(), table + column_, count_);
  }

  HWY_INLINE Integers integers(int64_t row) const {
    const Integers stored = hn::LoadU(kIntegers, rows_.row(row));
    return AreFloats ? hn::ConvertInRangeTo(kIntegers, hn::BitCast(kTag, stored)) : hn::Sub(stored, excess_);
  }

  HWY_INLINE Vector floats(int64_t row) const {
    return AreFloats ? hn::BitCast(kTag, hn::LoadU(kIntegers, rows_.row(row)))
                     : hn::ConvertTo(kTag, integers(row));
  }

  int64_t first() const { return column_; }
  int64_t count() const { return count_; }

 private:
  Rows<int32_t> rows_;
  int64_t column_;
  int64_t count_;
  Integers excess_;
};

void subtract_products(const IntegerSums& sums, Rows<const int32_t> row_sums, const int32_t* zero_points) {
  for (int64_t at = 0; at < sums.block.columns; at += kLanes) {
    const Integers zeros = hn::LoadN(kIntegers, zero_points + at, sums.block.columns - at);
    for (int64_t row = 0; row < sums.block.rows; ++row) {
      int32_t* place = sums.data.row(row) + at;
      const Integers product = hn::Mul(zeros, hn::Set(kIntegers, *row_sums.row(row)));
      hn::StoreU(hn::Sub(hn::LoadU(kIntegers, place), product), kIntegers, place);
    }
  }
}

template <bool AreFloats>
void to_integers(const IntegerSums& sums, Rows<int32_t> to) {
  const int64_t rows = sums.block.rows;
  int64_t at = 0;
  // Two vectors fill a cache line, which long rows would evict before its second half came.
  for (; at + 2 * kLanes <= sums.block.columns; at += 2 * kLanes) {
    const Columns<AreFloats> left(sums, at), right(sums, at + kLanes);
    for (int64_t row = 0; row < rows; ++row) {
      hn::StoreU(left.integers(row), kIntegers, to.row(row) + at);
      hn::StoreU(right.integers(row), kIntegers, to.row(row) + at + kLanes);
    }
  }
  for (; at < sums.block.columns; at += kLanes) {
    const Columns<AreFloats> columns(sums, at);
    for (int64_t row = 0; row < rows; ++row)
      store_some(columns.integers(row), to.row(row) + at, columns.count());
  }
}

template <bool AreFloats>
void to_floats(const IntegerSums& sums, const float* scales, const TileEpilogue& shared, Rows<float> to) {
  const TileEpilogue epilogue = shared;  // A copy, which stores cannot be taken to change.
  const int64_t rows = sums.block.rows;
  for_each_vector(sums.block.columns, [&](int64_t at, auto lanes) HWY_ATTR {
    const Columns<AreFloats> columns(sums, at);
    const Vector scale = columns.of(scales);
    const Vector bias = epilogue.bias != nullptr ? lanes.load(epilogue.bias + at) : splat(-0.F);
    for (int64_t row = 0; row < rows; ++row) {
      Vector value = hn::Add(hn::Mul(columns.floats(row), scale), bias);
      if (epilogue.residual.data != nullptr)
        value = hn::Add(value, lanes.load(epilogue.residual.row(row) + at));
      lanes.store(clamp(value, splat(epilogue.low), splat(epilogue.high)), to.row(row) + at);
    }
  });
}

HWY_NOINLINE Integers settle_ties(Integers estimates, Integers sums, const Requantizer& by, int64_t first,
                                  int64_t count) {
  int32_t fixed[kLanes], exact[kLanes];
  hn::StoreU(estimates, kIntegers, fixed);
  hn::StoreU(sums, kIntegers, exact);
  for (int64_t i = 0; i < count; ++i) {
    if ((fixed[i] & 0xFFFF) < by.bands[first + i]) fixed[i] = by.exactly(exact[i], first + i) << 16;
  }
  return hn::LoadU(kIntegers, fixed);
}

template <bool AreFloats, bool IsWhole>
HWY_INLINE void requantize_pair(const IntegerSums& sums, int64_t at, const Requantizer& by,
                                Rows<std::uint8_t> to) {
  const Columns<AreFloats> left(sums, at), right(sums, at + kLanes);
  const Vector left_multiplier = left.of(by.multipliers.data()), left_offset = left.of(by.offsets.data());
  const Vector right_multiplier = right.of(by.multipliers.data()), right_offset = right.of(by.offsets.data());
  const Integers left_band = left.of(by.bands.data()), right_band = right.of(by.bands.data());
  const auto lowest = hn::Set(kPairOfBytes, by.lowest), highest = hn::Set(kPairOfBytes, by.highest);
  const auto flip = hn::Set(kPairOfBytes, by.output.flip);
  const bool is_plain = by.lowest == 0 && by.highest == 255 && by.output.flip == 0;
  const int64_t rows = sums.block.rows, count = IsWhole ? 2 * kLanes : left.count() + right.count();
  const auto store_row = [&](int64_t row, Integers first, Integers second) HWY_ATTR {
    const PairOfBytes bytes = whole_parts(first, second);
    store_some(is_plain ? bytes : hn::Xor(hn::Min(hn::Max(bytes, lowest), highest), flip), to.row(row) + at,
               count);
  };
  // The inner loop makes no call, so that its constants stay in registers.
  for (int64_t row = 0; row < rows; ++row) {
    Integers first, second;
    for (; row < rows; ++row) {
      first = estimate(left.floats(row), left_multiplier, left_offset);
      second = estimate(right.floats(row), right_multiplier, right_offset);
      if (is_near_tie(first, left_band, second, right_band)) [[unlikely]]
        break;
      store_row(row, first, second);
    }
    if (row == rows) return;
    store_row(row, settle_ties(first, left.integers(row), by, left.first(), left.count()),
              settle_ties(second, right.integers(row), by, right.first(), right.count()));
  }
}

template <bool AreFloats>
HWY_FLATTEN void to_bytes(const IntegerSums& sums, const Requantizer& by, Rows<std::uint8_t> to) {
  int64_t at = 0;
  for (; at + 2 * kLanes <= sums.block.columns; at += 2 * kLanes)
    requantize_pair<AreFloats, true>(sums, at, by, to);
  if (at < sums.block.columns) requantize_pair<AreFloats, false>(sums, at, by, to);
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void subtract_weight_zero_points(const IntegerSums& sums, Rows<const std::int32_t> row_sums,
                                 const std::int32_t* zero_points) {
  static const auto kernel = SARDONYX_DISPATCH(subtract_products);
  kernel(sums, row_sums, zero_points);
}

void store_as_integers(const IntegerSums& sums, Rows<std::int32_t> to) {
  static const std::array kernels{SARDONYX_DISPATCH(to_integers<false>),
                                  SARDONYX_DISPATCH(to_integers<true>)};
  kernels[sums.are_floats ? 1 : 0](sums, to);
}

void store_as_floats(const IntegerSums& sums, const float* scales, const TileEpilogue& epilogue,
                     Rows<float> to) {
  static const std::array kernels{SARDONYX_DISPATCH(to_floats<false>), SARDONYX_DISPATCH(to_floats<true>)};
  kernels[sums.are_floats ? 1 : 0](sums, scales, epilogue, to);
}

void store_as_bytes(const IntegerSums& sums, const Requantizer& by, Rows<std::uint8_t> to) {
  static const std::array kernels{SARDONYX_DISPATCH(to_bytes<false>), SARDONYX_DISPATCH(to_bytes<true>)};
  kernels[sums.are_floats ? 1 : 0](sums, by, to);
}

}  // namespace sardonyx::onednn::simd
#endif
