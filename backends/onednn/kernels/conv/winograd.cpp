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

template <std::size_t Size>
using Line = std::array<Vector, Size>;

HWY_INLINE Vector scaled_plus(float factor, Vector a, Vector b) { return hn::MulAdd(splat(factor), a, b); }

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

HWY_INLINE Line<6> spread_input(const Line<6>& d) {
  const Vector even_at_1 = scaled_plus(-4, d[2], d[4]);
  const Vector odd_at_1 = scaled_plus(-4, d[1], d[3]);
  const Vector even_at_2 = hn::Sub(d[4], d[2]);
  const Vector odd_at_2 = hn::Sub(d[3], d[1]);
  return {scaled_plus(4, d[0], scaled_plus(-5, d[2], d[4])),
          hn::Add(even_at_1, odd_at_1),
          hn::Sub(even_at_1, odd_at_1),
          scaled_plus(2, odd_at_2, even_at_2),
          scaled_plus(-2, odd_at_2, even_at_2),
          scaled_plus(4, d[1], scaled_plus(-5, d[3], d[5]))};
}

HWY_INLINE Line<4> gather_output(const Line<6>& m) {
  const Vector even_at_1 = hn::Add(m[1], m[2]);
  const Vector odd_at_1 = hn::Sub(m[1], m[2]);
  const Vector even_at_2 = hn::Add(m[3], m[4]);
  const Vector odd_at_2 = hn::Sub(m[3], m[4]);
  return {hn::Add(hn::Add(m[0], even_at_1), even_at_2), scaled_plus(2, odd_at_2, odd_at_1),
          scaled_plus(4, even_at_2, even_at_1), hn::Add(scaled_plus(8, odd_at_2, odd_at_1), m[5])};
}

// Applies a one-dimensional transform down each column of a square, then along each row.
template <int In, int Out, auto Transform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Line<In> half_done[Out];
#pragma GCC unroll 6
  for (int x = 0; x < In; ++x) {
    Line<In> column;
#pragma GCC unroll 6
    for (int y = 0; y < In; ++y) column[y] = read(y, x);
    const Line<Out> result = Transform(column);
#pragma GCC unroll 6
    for (int y = 0; y < Out; ++y) half_done[y][x] = result[y];
  }
#pragma GCC unroll 6
  for (int y = 0; y < Out; ++y) {
    const Line<Out> result = Transform(half_done[y]);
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
    transform_square<6, 6, spread_input>(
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
    transform_square<6, 4, gather_output>(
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

}  // namespace sardonyx::onednn::simd
#endif
