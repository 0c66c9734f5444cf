#pragma once

#include <string_view>

#include "sardonyx/value.h"
#include "tools/sardonyx/support/input_options.h"

namespace sardonyx::tools {

/// Whether the bytes start as a picture in one of the formats that `read_image` decodes.
bool is_image(std::string_view bytes);

/// Decodes a picture, turns it upright, resizes it and normalises it. The input's shape gives the size, the
/// channels and their place: [batch, 3, 224, 224] is in colour with the channels first, and [1, h, w, 1] is
/// grey with them last, at the picture's own size. An input that is a vector of bytes gets the file itself.
Tensor read_image(std::string_view file, const ValueInfo& input, const ImageOptions& options);

}  // namespace sardonyx::tools
