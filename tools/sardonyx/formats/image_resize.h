// Resizing a picture as Pillow does, which is how most image models saw their training data. When shrinking,
// the filter widens with the ratio, so every pixel counts and fine patterns do not alias.
#pragma once

#include <cstdint>

#include "sardonyx/tensor.h"

namespace sardonyx::tools {

/// An axis is resized to `resized` pixels, of which the `kept` at its centre are computed.
struct AxisResize {
  std::int64_t resized;
  std::int64_t kept;
};

/// From [height, width, channels] in uint8 or uint16 to the same in float64, as whole numbers of that range.
Tensor resize_image(const Tensor& pixels, AxisResize height, AxisResize width, bool bicubic);

}  // namespace sardonyx::tools
