#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/run_context.h"
#include "ops/nn/image.h"

namespace sardonyx::reference {

/// The first picture of a file, and what the file says about it.
struct Picture {
  enum class Sequel { None, Pages, Frames };

  /// [height, width, 3] in red, green and blue, without transparency. Samples of up to 8 bits are stretched
  /// over uint8, and deeper ones over uint16.
  Tensor pixels;
  /// The blocks that may say how to turn the pixels. TIFF gives none, since its pixels come upright.
  std::string exif;
  std::string xmp;
  /// What follows the picture in its file.
  Sequel sequel = Sequel::None;
};

/// Decodes a BMP, JPEG, JPEG 2000, PNG, PNM, TIFF or WebP file.
///
/// Throws `InvalidInput` with the cause when the bytes cannot be decoded, `LimitExceeded` when the image does
/// not fit the context's memory limit, and `Unsupported` in a build without the codecs.
Picture decode_picture(std::span<const std::uint8_t> file, RunContext& context);

/// A picture's pixels as uint8.
Tensor to_8_bits(const Tensor& pixels, RunContext& context);

/// A picture's pixels with the channels of `format`. They may be changed in place.
Tensor to_format(Tensor pixels, ops::PixelFormat format, RunContext& context);

/// What ImageDecoder makes of a file: the three steps above.
Tensor decode_image(std::span<const std::uint8_t> file, ops::PixelFormat format, RunContext& context);

}  // namespace sardonyx::reference
