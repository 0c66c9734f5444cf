// One decoder for each image format. Each gives uint8 [height, width, 3] in the order red, green, blue, or
// throws `InvalidInput`. None prints anything, and each asks the context for memory before it decodes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "core/run_context.h"
#include "core/shape.h"

namespace sardonyx::reference::codecs {

using Bytes = std::span<const std::uint8_t>;

/// Tells the format by the first bytes.
Tensor decode(Bytes file, RunContext& context);

Tensor decode_bmp(Bytes file, RunContext& context);
Tensor decode_jpeg(Bytes file, RunContext& context);
Tensor decode_jpeg2000(Bytes file, RunContext& context);
Tensor decode_png(Bytes file, RunContext& context);
Tensor decode_pnm(Bytes file, RunContext& context);
Tensor decode_tiff(Bytes file, RunContext& context);
Tensor decode_webp(Bytes file, RunContext& context);

// What the decoders share.

using Color = std::array<std::uint8_t, 3>;

/// Not initialised. There must also be room for the `working_bytes` that the decoder needs for each pixel.
Tensor allocate_image(int64_t height, int64_t width, int64_t working_bytes, RunContext& context);

/// `pixel` counts in row-major order.
void set_pixel(Tensor& image, int64_t pixel, Color color);

/// Scales a sample from [0, `highest`] to [0, 255].
constexpr std::uint8_t to_8_bits(uint64_t sample, uint64_t highest) {
  return (sample * 255 + highest / 2) / highest;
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
