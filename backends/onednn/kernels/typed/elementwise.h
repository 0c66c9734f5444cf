// Element-wise loops in each type's own width, for what chains of float32 post-ops do not cover.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sardonyx/element_type.h"

namespace sardonyx::onednn::simd {

struct ElementRun {
  const std::byte* data;
  /// It is one element, for all of the run.
  bool repeats;
};

/// Computes `count` elements. One of a single operand ignores `b`.
using ElementLoop = void (*)(ElementRun a, ElementRun b, std::byte* result, std::int64_t count);

// These are null where there is no loop. Integers wrap, and NaN propagates.

/// For the ONNX operator of that name, with one operand or two of this type.
ElementLoop find_loop(std::string_view op, ElementType type, int operands);
ElementLoop find_shift(ElementType type, bool left);
ElementLoop find_conversion(ElementType from, ElementType to);

}  // namespace sardonyx::onednn::simd
