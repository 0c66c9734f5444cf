// One row of a head at a time.
#pragma once

#include <cstddef>

#include "backends/onednn/kernels/target.h"
#include "sardonyx/element_type.h"

namespace sardonyx::onednn::simd {

// `type` is float32, float16 or bfloat16.
void read_floats(ElementType type, const std::byte* from, int64_t count, float* to);
void write_floats(const float* from, int64_t count, ElementType type, std::byte* to);

/// Rotary position embedding, in place. The two of a pair are neighbours if `interleaved`, and else `pairs`
/// apart.
void rotate_pairs(float* row, const float* cosines, const float* sines, int64_t pairs, bool interleaved);

}  // namespace sardonyx::onednn::simd
