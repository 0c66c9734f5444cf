#include "backends/onednn/kernels/quantized/bytes.h"

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/quantized/bytes.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/gemm/dot_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

using std::int32_t;
using std::uint8_t;

constexpr int64_t kWidth = hn::MaxLanes(kUnsignedBytes);
constexpr hn::Rebind<uint8_t, decltype(kTag)> kFewBytes;

// A shuffle looks among 16 entries. Each higher bit of the index chooses between two such results.
template <int Entries>
HWY_INLINE UnsignedBytes look_among(const uint8_t* table, UnsignedBytes index, UnsignedBytes low_bits) {
  if constexpr (Entries == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(kUnsignedBytes, table), low_bits);
  } else {
    constexpr int kHalf = Entries / 2;
    return hn::IfThenElse(hn::TestBit(index, hn::Set(kUnsignedBytes, kHalf)),
                          look_among<kHalf>(table + kHalf, index, low_bits),
                          look_among<kHalf>(table, index, low_bits));
  }
}

void replace_bytes(const uint8_t* from, int64_t count, const uint8_t* table, uint8_t* to) {
  int64_t at = 0;
  for (; HWY_TARGET <= HWY_AVX2 && at + kWidth <= count; at += kWidth) {
    const UnsignedBytes index = hn::LoadU(kUnsignedBytes, from + at);
    hn::StoreU(look_among<256>(table, index, hn::And(index, hn::Set(kUnsignedBytes, 15))), kUnsignedBytes,
               to + at);
  }
  for (; at < count; ++at) to[at] = table[from[at]];
}

template <class Tag, class Visitor>
HWY_INLINE void for_each_row(const RowGrid<uint8_t>& grid, Tag tag, int64_t at, int64_t columns, uint8_t flip,
                             const Visitor& visit) {
  const bool is_whole = columns - at >= static_cast<int64_t>(hn::MaxLanes(tag));
  for (int64_t outer = 0; outer < grid.outer_count; ++outer) {
    for (int64_t inner = 0; inner < grid.inner_count; ++inner) {
      const uint8_t* row = grid.first + outer * grid.outer_stride + inner * grid.inner_stride + at;
      visit(hn::Xor(is_whole ? hn::LoadU(tag, row) : hn::LoadN(tag, row, columns - at), hn::Set(tag, flip)));
    }
  }
}

void maxima(const RowGrid<uint8_t>& grid, int64_t columns, uint8_t flip, uint8_t* to) {
  for (int64_t at = 0; at < columns; at += kWidth) {
    UnsignedBytes most = hn::Zero(kUnsignedBytes);
    for_each_row(grid, kUnsignedBytes, at, columns, flip,
                 [&](UnsignedBytes x) HWY_ATTR { most = hn::Max(most, x); });
    hn::StoreN(hn::Xor(most, hn::Set(kUnsignedBytes, flip)), kUnsignedBytes, to + at, columns - at);
  }
}

void means(const RowGrid<uint8_t>& grid, int64_t columns, const Quantization& by, float divisor, float* to) {
  for_each_vector(columns, [&](int64_t at, auto lanes) HWY_ATTR {
    Integers sum =
        hn::Set(kIntegers, static_cast<int32_t>(-by.zero_point * grid.outer_count * grid.inner_count));
    for_each_row(grid, kFewBytes, at, columns, by.flip,
                 [&](auto x) HWY_ATTR { sum = hn::Add(sum, hn::PromoteTo(kIntegers, x)); });
    lanes.store(hn::Div(hn::Mul(hn::ConvertTo(kTag, sum), splat(by.scale)), splat(divisor)), to + at);
  });
}

int32_t sum_bytes(const uint8_t* from, int64_t count, uint8_t flip) {
  constexpr hn::ScalableTag<std::uint64_t> kSums;
  auto sums = hn::Zero(kSums);
  int64_t at = 0;
  for (; at + kWidth <= count; at += kWidth)
    sums = hn::Add(sums,
                   hn::SumsOf8(hn::Xor(hn::LoadU(kUnsignedBytes, from + at), hn::Set(kUnsignedBytes, flip))));
  auto sum = static_cast<int32_t>(hn::ReduceSum(kSums, sums));
  for (; at < count; ++at) sum += from[at] ^ flip;
  return sum;
}

void interleave(Rows<const uint8_t> from, int64_t groups, uint8_t flip, std::int8_t* to, int32_t* sums) {
  const int64_t width = from.stride;
  std::fill_n(sums, width, 0);
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t at = 0; at < width; at += kLanes, to += kWidth) {
      const auto row = [&](int i) HWY_ATTR {
        return hn::PromoteTo(kIntegers, hn::LoadU(kFewBytes, from.row(4 * group + i) + at));
      };
      const Integers words = hn::Or(hn::Or3(row(0), hn::ShiftLeft<8>(row(1)), hn::ShiftLeft<16>(row(2))),
                                    hn::ShiftLeft<24>(row(3)));
      const SignedBytes bytes = hn::BitCast(
          kSignedBytes, hn::Xor(hn::BitCast(kUnsignedBytes, words), hn::Set(kUnsignedBytes, flip)));
      hn::StoreU(bytes, kSignedBytes, to);
      const Integers sum =
          dot_of_small_pairs(hn::Set(kUnsignedBytes, 1), bytes, hn::LoadU(kIntegers, sums + at));
      hn::StoreU(sum, kIntegers, sums + at);
    }
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void look_up(const std::uint8_t* from, int64_t count, const std::uint8_t* table, std::uint8_t* to) {
  static const auto kernel = SARDONYX_DISPATCH(replace_bytes);
  kernel(from, count, table, to);
}

void find_maxima(const RowGrid<std::uint8_t>& grid, int64_t columns, std::uint8_t flip, std::uint8_t* to) {
  static const auto kernel = SARDONYX_DISPATCH(maxima);
  kernel(grid, columns, flip, to);
}

void find_means(const RowGrid<std::uint8_t>& grid, int64_t columns, const Quantization& by, float divisor,
                float* to) {
  static const auto kernel = SARDONYX_DISPATCH(means);
  kernel(grid, columns, by, divisor, to);
}

std::int32_t sum_of(const std::uint8_t* from, int64_t count, std::uint8_t flip) {
  static const auto kernel = SARDONYX_DISPATCH(sum_bytes);
  return kernel(from, count, flip);
}

void interleave_groups(Rows<const std::uint8_t> from, int64_t groups, std::uint8_t flip, std::int8_t* to,
                       std::int32_t* sums) {
  static const auto kernel = SARDONYX_DISPATCH(interleave);
  kernel(from, groups, flip, to, sums);
}

}  // namespace sardonyx::onednn::simd
#endif
