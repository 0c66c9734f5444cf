#pragma once

#include <cstdint>

namespace sardonyx::ops {

enum class PixelFormat { Rgb, Bgr, Grayscale };

constexpr std::int64_t channel_count(PixelFormat format) { return format == PixelFormat::Grayscale ? 1 : 3; }

struct ImageDecoder {
  PixelFormat format;
};

}  // namespace sardonyx::ops
