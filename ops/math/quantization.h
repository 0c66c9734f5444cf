#pragma once

#include <cstdint>
#include <optional>

#include "sardonyx/element_type.h"

namespace sardonyx::ops {

/// QuantizeLinear and DequantizeLinear. Without blocks, a scale of one element serves the whole tensor and a
/// longer vector runs along `axis`.
struct LinearQuantization {
  std::int64_t axis = 1;
  /// How many neighbours along `axis` share a scale, or 0 when there are no blocks.
  std::int64_t block_size = 0;
  std::optional<ElementType> output_type;
  /// The type in which QuantizeLinear divides. Without it, that of the scale.
  std::optional<ElementType> precision;
  /// For QuantizeLinear to floats. Integers always saturate.
  bool saturate = true;
};

}  // namespace sardonyx::ops
