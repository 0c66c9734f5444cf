#include "backends/onednn/kernels/tensor/sampling.h"

#include <algorithm>
#include <array>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/tensor/sampling.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

void pick_each(const float* from, std::span<const int64_t> offsets, int64_t columns, float filler,
               float* to) {
  if (columns == 1) {
    for (const int64_t offset : offsets) *to++ = offset < 0 ? filler : from[offset];
    return;
  }
  for (const int64_t offset : offsets) {
    for_each_vector(columns, [=](int64_t at, auto lanes) HWY_ATTR {
      lanes.store(offset < 0 ? splat(filler) : lanes.load(from + offset + at), to + at);
    });
    to += columns;
  }
}

void shuffle_each(const Shuffles& shuffles, const float* from, float filler, float* to) {
  const int64_t last = shuffles.count - kLanes;
  const std::int32_t* next = shuffles.distances.data();
  for (int64_t at = 0; const int64_t start : shuffles.starts) {
    const Integers distances = hn::LoadU(kIntegers, next + at);
    const Vector picked = hn::TableLookupLanes(
        load(from + start), hn::IndicesFromVec(kTag, hn::And(distances, hn::Set(kIntegers, kLanes - 1))));
    store(hn::IfThenElse(hn::RebindMask(kTag, hn::IsNegative(distances)), splat(filler), picked),
          to + std::min(at, last));
    at += kLanes;
  }
}

// For the channels of a photograph, masked loads and stores are slower than no vectors at all.
template <int Columns>
void mix_narrow(const float* from, std::span<const Mixture> mixtures, float* to) {
  for (const std::span<const Term> terms : mixtures) {
    float sums[Columns] = {};
    for (const auto [offset, weight] : terms) {
      for (int i = 0; i < Columns; ++i) sums[i] += weight * from[offset + i];
    }
    for (const float sum : sums) *to++ = sum;
  }
}

void mix_each(const float* from, std::span<const Mixture> mixtures, int64_t columns, float* to) {
  constexpr std::array kNarrow{mix_narrow<1>, mix_narrow<2>, mix_narrow<3>, mix_narrow<4>};
  if (columns <= std::ssize(kNarrow)) return kNarrow[columns - 1](from, mixtures, to);
  for (const std::span<const Term> terms : mixtures) {
    int64_t first = 0;
    // Several sums at once hide each other's latency.
    for (; first + 4 * kLanes <= columns; first += 4 * kLanes) {
      Vector sums[] = {splat(0), splat(0), splat(0), splat(0)};
      for (const auto [offset, weight] : terms) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i)
          sums[i] = hn::MulAdd(splat(weight), load(from + offset + first + i * kLanes), sums[i]);
      }
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) store(sums[i], to + first + i * kLanes);
    }
    for_each_vector(columns - first, [=](int64_t at, auto lanes) HWY_ATTR {
      Vector sum = splat(0);
      for (const auto [offset, weight] : terms)
        sum = hn::MulAdd(splat(weight), lanes.load(from + offset + first + at), sum);
      lanes.store(sum, to + first + at);
    });
    to += columns;
  }
}

void select_each(const Selection& selection, int64_t count, float* to) {
  const auto [condition, if_true, if_false, condition_step, true_step, false_step] = selection;
  const hn::Rebind<std::uint8_t, decltype(kTag)> bytes;
  const hn::RebindToSigned<decltype(kTag)> integers;
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    const auto flags = condition_step == 0 ? hn::Set(bytes, *condition) : hn::LoadU(bytes, condition + at);
    const auto holds = hn::RebindMask(kTag, hn::Ne(hn::PromoteTo(integers, flags), hn::Zero(integers)));
    store(hn::IfThenElse(holds, true_step == 0 ? splat(*if_true) : load(if_true + at),
                         false_step == 0 ? splat(*if_false) : load(if_false + at)),
          to + at);
  }
  for (; at < count; ++at)
    to[at] = condition[at * condition_step] != 0 ? if_true[at * true_step] : if_false[at * false_step];
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void pick_rows(const float* from, std::span<const int64_t> offsets, int64_t columns, float filler,
               float* to) {
  static const auto kernel = SARDONYX_DISPATCH(pick_each);
  kernel(from, offsets, columns, filler, to);
}

std::optional<Shuffles> Shuffles::plan(std::span<const int64_t> offsets, int64_t length) {
  const int64_t width = lanes();
  Shuffles shuffles{std::ssize(offsets)};
  if (std::min(shuffles.count, length) < width) return std::nullopt;
  for (int64_t at = 0; at < shuffles.count; at += width) {
    const std::span<const int64_t> picks = offsets.subspan(std::min(at, shuffles.count - width), width);
    int64_t& start = shuffles.starts.emplace_back(length - width);
    for (const int64_t offset : picks) start = offset < 0 ? start : std::min(start, offset);
    for (const int64_t offset : picks) {
      if (offset >= start + width) return std::nullopt;
      shuffles.distances.push_back(offset < 0 ? -1 : static_cast<std::int32_t>(offset - start));
    }
  }
  return shuffles;
}

void Shuffles::apply(const float* from, float filler, float* to) const {
  static const auto kernel = SARDONYX_DISPATCH(shuffle_each);
  kernel(*this, from, filler, to);
}

void mix_rows(const float* from, std::span<const Mixture> mixtures, int64_t columns, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(mix_each);
  kernel(from, mixtures, columns, to);
}

void select(const Selection& selection, int64_t count, float* to) {
  static const auto kernel = SARDONYX_DISPATCH(select_each);
  kernel(selection, count, to);
}

}  // namespace sardonyx::onednn::simd
#endif
