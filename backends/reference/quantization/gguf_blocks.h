// The block formats of GGUF files, as ONNX's DequantizePacked specifies them.
#pragma once

#include <cstdint>
#include <span>

#include "ops/math/packing.h"
#include "sardonyx/tensor.h"

namespace sardonyx::reference {

/// Writes the values of a run of whole blocks, starting `offset` elements into a tensor of floats. They are
/// computed in float32 whatever its type, as specified, and then rounded once.
void decode_blocks(const ops::BlockFormat& format, std::span<const uint8_t> blocks, Tensor& to,
                   int64_t offset);

}  // namespace sardonyx::reference
