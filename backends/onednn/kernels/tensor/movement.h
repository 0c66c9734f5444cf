// Copies, which keep the bits of any element. Their source need not be aligned, not even to its elements.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

void copy_rows(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);
void copy_rows(Rows<const std::uint16_t> from, Rows<std::uint16_t> to, int64_t rows, int64_t columns);
/// The bits of `flip` are inverted in each byte. 0x80 adds 128 to an int8, and takes it off a uint8.
void copy_rows(Rows<const std::uint8_t> from, Rows<std::uint8_t> to, int64_t rows, int64_t columns,
               std::uint8_t flip = 0);

// `rows` and `columns` are those of `from`.
void transpose(Rows<const float> from, Rows<float> to, int64_t rows, int64_t columns);
void transpose(Rows<const std::uint16_t> from, Rows<std::uint16_t> to, int64_t rows, int64_t columns);
void transpose(Rows<const std::uint8_t> from, Rows<std::uint8_t> to, int64_t rows, int64_t columns);

}  // namespace sardonyx::onednn::simd
