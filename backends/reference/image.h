#pragma once

#include <cstdint>
#include <span>

#include "core/run_context.h"
#include "ops/image.h"

namespace sardonyx::reference {

/// A BMP, JPEG, JPEG 2000, PNG, PNM, TIFF or WebP file as uint8 [height, width, channels]. Transparency is
/// dropped, and samples of any depth are scaled to 8 bits.
///
/// Throws `InvalidInput` with the cause when the bytes cannot be decoded, `LimitExceeded` when the image does
/// not fit the context's memory limit, and `Unsupported` in a build without the codecs.
Tensor decode_image(std::span<const std::uint8_t> file, ops::PixelFormat format, RunContext& context);

}  // namespace sardonyx::reference
