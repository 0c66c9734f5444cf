// One decoder for each image format. Each gives a `Picture`, or throws `InvalidInput`. None prints anything,
// and each asks the context for memory before it decodes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "backends/reference/image/image.h"
#include "core/run_context.h"
#include "core/shape.h"

namespace sardonyx::reference::codecs {

using Bytes = std::span<const std::uint8_t>;

/// Tells the format by the first bytes.
Picture decode(Bytes file, RunContext& context);

Picture decode_bmp(Bytes file, RunContext& context);
Picture decode_jpeg(Bytes file, RunContext& context);
Picture decode_jpeg2000(Bytes file, RunContext& context);
Picture decode_png(Bytes file, RunContext& context);
Picture decode_pnm(Bytes file, RunContext& context);
Picture decode_tiff(Bytes file, RunContext& context);
Picture decode_webp(Bytes file, RunContext& context);

// What the decoders share.

/// The highest sample of a picture of 8 bits, and of one of 16.
inline constexpr std::uint16_t kWhite = 255;
inline constexpr std::uint16_t kDeepWhite = 65535;

/// The one that loses the least of samples from 0 to `highest`.
constexpr std::uint16_t white_for(uint64_t highest) { return highest > kWhite ? kDeepWhite : kWhite; }

/// Scales a sample from [0, `highest`] to [0, `white`].
constexpr std::uint16_t rescale(uint64_t sample, uint64_t highest, uint64_t white) {
  return highest == white ? sample : (sample * white + highest / 2) / highest;
}

/// From 0 to the picture's white.
using Color = std::array<std::uint16_t, 3>;

/// Not initialised. There must also be room for the `working_bytes` that the decoder needs for each pixel.
Tensor allocate_image(int64_t height, int64_t width, std::uint16_t white, int64_t working_bytes,
                      RunContext& context);

/// `pixel` counts in row-major order.
void set_pixel(Tensor& image, int64_t pixel, Color color);

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A file in memory, for libraries that read through callbacks.
struct MemoryFile {
  Bytes bytes;
  /// May lie past the end.
  uint64_t position = 0;

  /// Returns how many bytes it has read, which is fewer than `count` at the end.
  std::size_t read(void* to, std::size_t count);
};

/// Owns an object of a C library, together with the function that destroys it.
template <class Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

}  // namespace sardonyx::reference::codecs
