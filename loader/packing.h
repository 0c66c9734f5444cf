// A tensor's elements as ONNX stores them in raw_data. That is how we hold them too, except that a file packs
// types narrower than a byte, first element lowest: the int4 values {1, -2, 3} are the bytes 0xE1 0x03.
#pragma once

#include <string>

#include "core/shape.h"
#include "loader/files/model_file.h"

namespace sardonyx::loader {

int64_t packed_size(ElementType type, ShapeView shape);

/// Whether stored bytes can serve as a tensor as they are.
bool is_stored_as_held(ElementType type);

/// `stored` has `packed_size` bytes. Any bool but 0 becomes 1.
Tensor unpack(Bytes stored, ElementType type, const Shape& shape);
std::string pack(const Tensor& tensor);

}  // namespace sardonyx::loader
