#include "backends/onednn/kernels/conv/winograd.h"

#include <array>

#include "backends/onednn/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/conv/winograd.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

template <std::size_t Size, class V = Vector>
using Line = std::array<V, Size>;

constexpr hn::ScalableTag<std::int16_t> kShorts;
using Shorts = hn::Vec<decltype(kShorts)>;

template <class V>
HWY_INLINE V times(int factor, V a) {
  return hn::Mul(hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(factor)), a);
}

template <class V>
HWY_INLINE V scaled_plus(int factor, V a, V b) {
  return hn::MulAdd(hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(factor)), a, b);
}

HWY_INLINE Line<6, Shorts> spread_whole_weights(const Line<3, Shorts>& g) {
  const Shorts ends = hn::Add(g[0], g[2]), weighted_ends = scaled_plus(4, g[2], g[0]);
  return {times(6, g[0]),
          times(-4, hn::Add(ends, g[1])),
          times(-4, hn::Sub(ends, g[1])),
          scaled_plus(2, g[1], weighted_ends),
          scaled_plus(-2, g[1], weighted_ends),
          times(6, g[2])};
}

HWY_INLINE Line<6> spread_weights(const Line<3>& g) {
  const Vector ends = hn::Add(g[0], g[2]);
  const Vector weighted_ends = scaled_plus(4, g[2], g[0]);
  return {hn::Mul(g[0], splat(0.25F)),
          hn::Mul(hn::Add(ends, g[1]), splat(-1.F / 6)),
          hn::Mul(hn::Sub(ends, g[1]), splat(-1.F / 6)),
          hn::Mul(scaled_plus(2, g[1], weighted_ends), splat(1.F / 24)),
          hn::Mul(scaled_plus(-2, g[1], weighted_ends), splat(1.F / 24)),
          g[2]};
}

template <class V>
HWY_INLINE Line<6, V> spread_input(const Line<6, V>& d) {
  const V even_at_1 = scaled_plus(-4, d[2], d[4]);
  const V odd_at_1 = scaled_plus(-4, d[1], d[3]);
  const V even_at_2 = hn::Sub(d[4], d[2]);
  const V odd_at_2 = hn::Sub(d[3], d[1]);
  return {scaled_plus(4, d[0], scaled_plus(-5, d[2], d[4])),
          hn::Add(even_at_1, odd_at_1),
          hn::Sub(even_at_1, odd_at_1),
          scaled_plus(2, odd_at_2, even_at_2),
          scaled_plus(-2, odd_at_2, even_at_2),
          scaled_plus(4, d[1], scaled_plus(-5, d[3], d[5]))};
}

template <class V>
HWY_INLINE Line<4, V> gather_output(const Line<6, V>& m) {
  const V even_at_1 = hn::Add(m[1], m[2]);
  const V odd_at_1 = hn::Sub(m[1], m[2]);
  const V even_at_2 = hn::Add(m[3], m[4]);
  const V odd_at_2 = hn::Sub(m[3], m[4]);
  return {hn::Add(hn::Add(m[0], even_at_1), even_at_2), scaled_plus(2, odd_at_2, odd_at_1),
          scaled_plus(4, even_at_2, even_at_1),
          hn::Add(scaled_plus(8, odd_at_2, odd_at_1), std::is_same_v<V, Vector> ? m[5] : times(4, m[5]))};
}

// Applies a one-dimensional transform down each column of a square, then along each row.
template <int In, int Out, auto Transform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  using V = decltype(read(0, 0));
  Line<In, V> half_done[Out];
#pragma GCC unroll 6
  for (int x = 0; x < In; ++x) {
    Line<In, V> column;
#pragma GCC unroll 6
    for (int y = 0; y < In; ++y) column[y] = read(y, x);
    const Line<Out, V> result = Transform(column);
#pragma GCC unroll 6
    for (int y = 0; y < Out; ++y) half_done[y][x] = result[y];
  }
#pragma GCC unroll 6
  for (int y = 0; y < Out; ++y) {
    const Line<Out, V> result = Transform(half_done[y]);
#pragma GCC unroll 6
    for (int x = 0; x < Out; ++x) write(y, x, result[x]);
  }
}

HWY_INLINE bool is_on_image(const TileOnImage& tile, int y, int x) {
  return static_cast<std::uint64_t>(tile.top + y) < static_cast<std::uint64_t>(tile.height) &&
         static_cast<std::uint64_t>(tile.left + x) < static_cast<std::uint64_t>(tile.width);
}

HWY_INLINE int64_t pixel_of(const TileOnImage& tile, int y, int x) {
  return (tile.top + y) * tile.width + tile.left + x;
}

void weights(Rows<const float> taps, Rows<float> transformed, int64_t channels) {
  for_each_vector(channels, [&](int64_t at, auto lanes) HWY_ATTR {
    transform_square<3, 6, spread_weights>(
        [&](int y, int x) HWY_ATTR { return lanes.load(taps.row(y * 3 + x) + at); },
        [&](int y, int x, Vector value) HWY_ATTR { lanes.store(value, transformed.row(y * 6 + x) + at); });
  });
}

void input(const float* image, const TileOnImage& place, Rows<float> transformed) {
  const TileOnImage tile = place;  // A copy, which stores cannot be taken to change.
  for_each_vector(tile.channels, [&](int64_t at, auto lanes) HWY_ATTR {
    transform_square<6, 6, spread_input<Vector>>(
        [&](int y, int x) HWY_ATTR {
          return is_on_image(tile, y, x) ? lanes.load(image + pixel_of(tile, y, x) * tile.channels + at)
                                         : splat(0);
        },
        [&](int y, int x, Vector value) HWY_ATTR { lanes.store(value, transformed.row(y * 6 + x) + at); });
  });
}

void output(Rows<const float> transformed, const TileOnImage& place, const TileEpilogue& wanted,
            float* image) {
  const TileOnImage tile = place;
  const TileEpilogue epilogue = wanted;
  for_each_vector(tile.channels, [&](int64_t at, auto lanes) HWY_ATTR {
    const Vector bias = epilogue.bias != nullptr ? lanes.load(epilogue.bias + at) : splat(0);
    transform_square<6, 4, gather_output<Vector>>(
        [&](int y, int x) HWY_ATTR { return lanes.load(transformed.row(y * 6 + x) + at); },
        [&](int y, int x, Vector value) HWY_ATTR {
          if (!is_on_image(tile, y, x)) return;
          const int64_t pixel = pixel_of(tile, y, x);
          value = hn::Add(value, bias);
          if (epilogue.residual.data != nullptr)
            value = hn::Add(value, lanes.load(epilogue.residual.row(pixel) + at));
          lanes.store(clamp(value, splat(epilogue.low), splat(epilogue.high)),
                      image + pixel * tile.channels + at);
        });
  });
}

void whole_weights(Rows<const std::int16_t> taps, Rows<std::int16_t> transformed, int64_t channels) {
  for (int64_t at = 0; at < channels; at += 2 * kLanes) {
    transform_square<3, 6, spread_whole_weights>(
        [&](int y, int x) HWY_ATTR { return hn::LoadN(kShorts, taps.row(y * 3 + x) + at, channels - at); },
        [&](int y, int x, Shorts value)
            HWY_ATTR { hn::StoreN(value, kShorts, transformed.row(y * 6 + x) + at, channels - at); });
  }
}

void byte_input(const std::uint8_t* image, const TileOnImage& place, const Quantization& by,
                Rows<std::int16_t> transformed) {
  constexpr hn::Rebind<std::uint8_t, decltype(kShorts)> kBytes;
  const TileOnImage tile = place;
  const Shorts flip = hn::Set(kShorts, by.flip),
               zero_point = hn::Set(kShorts, static_cast<std::int16_t>(by.zero_point));
  // The last vector overlaps the one before.
  for (int64_t next = 0; next < tile.channels; next += 2 * kLanes) {
    const int64_t at = std::min<int64_t>(next, tile.channels - 2 * kLanes);
    transform_square<6, 6, spread_input<Shorts>>(
        [&](int y, int x) HWY_ATTR {
          if (!is_on_image(tile, y, x)) return hn::Zero(kShorts);
          const auto bytes = hn::LoadU(kBytes, image + pixel_of(tile, y, x) * tile.channels + at);
          return hn::Sub(hn::Xor(hn::PromoteTo(kShorts, bytes), flip), zero_point);
        },
        [&](int y, int x, Shorts value)
            HWY_ATTR { hn::StoreU(value, kShorts, transformed.row(y * 6 + x) + at); });
  }
}

void whole_output(Rows<const std::int32_t> transformed, int64_t channels, Rows<std::int32_t> sums) {
  constexpr int kInverseOfNine = 0x38E38E39;  // Modulo 2^32. The shift divides by the other 64.
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t at = std::min<int64_t>(next, channels - kLanes);
    transform_square<6, 4, gather_output<Integers>>(
        [&](int y, int x) HWY_ATTR { return hn::LoadU(kIntegers, transformed.row(y * 6 + x) + at); },
        [&](int y, int x, Integers value) HWY_ATTR {
          hn::StoreU(hn::ShiftRight<6>(times(kInverseOfNine, value)), kIntegers, sums.row(y * 4 + x) + at);
        });
  }
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

void transform_weights(Rows<const float> taps, Rows<float> transformed, int64_t channels) {
  static const auto kernel = SARDONYX_DISPATCH(weights);
  kernel(taps, transformed, channels);
}

void transform_input(const float* image, const TileOnImage& tile, Rows<float> transformed) {
  static const auto kernel = SARDONYX_DISPATCH(input);
  kernel(image, tile, transformed);
}

void transform_output(Rows<const float> transformed, const TileOnImage& tile, const TileEpilogue& epilogue,
                      float* image) {
  static const auto kernel = SARDONYX_DISPATCH(output);
  kernel(transformed, tile, epilogue, image);
}

void transform_weights(Rows<const std::int16_t> taps, Rows<std::int16_t> transformed, int64_t channels) {
  static const auto kernel = SARDONYX_DISPATCH(whole_weights);
  kernel(taps, transformed, channels);
}

void transform_input(const std::uint8_t* image, const TileOnImage& tile, const Quantization& by,
                     Rows<std::int16_t> transformed) {
  static const auto kernel = SARDONYX_DISPATCH(byte_input);
  kernel(image, tile, by, transformed);
}

void transform_output(Rows<const std::int32_t> transformed, int64_t channels, Rows<std::int32_t> sums) {
  static const auto kernel = SARDONYX_DISPATCH(whole_output);
  kernel(transformed, channels, sums);
}

}  // namespace sardonyx::onednn::simd
#endif
