// A camera stores a picture as its sensor saw it, with a tag that says how to turn it.
#pragma once

#include <string_view>

#include "sardonyx/tensor.h"

namespace sardonyx::tools {

/// Turns `pixels`, of [height, width, channels], as the EXIF data of their JPEG or PNG `file` says. Like a
/// viewer, it ignores data that is damaged.
Tensor turn_upright(const Tensor& pixels, std::string_view file);

}  // namespace sardonyx::tools
