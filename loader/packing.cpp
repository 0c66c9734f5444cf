#include "loader/packing.h"

#include <algorithm>
#include <bit>

#include "core/memory.h"
#include "core/type_set.h"

namespace sardonyx::loader {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX files are little-endian");

bool is_packed(ElementType type) { return element_bits(type) < 8; }

void spread(Bytes stored, Tensor& tensor) {
  const int bits = element_bits(tensor.type());
  const int mask = (1 << bits) - 1;
  const bool is_signed = tensor.type() == ElementType::Int4 || tensor.type() == ElementType::Int2;
  const int sign = is_signed ? 1 << (bits - 1) : 0;
  std::size_t position = 0;
  for (std::byte& element : tensor.mutable_bytes()) {
    const int field = (std::to_integer<int>(stored[position / 8]) >> (position % 8)) & mask;
    element = static_cast<std::byte>((field ^ sign) - sign);
    position += bits;
  }
}

}  // namespace

int64_t packed_size(ElementType type, ShapeView shape) {
  return is_packed(type) ? ceil_div(element_count(shape), 8 / element_bits(type)) : byte_size(type, shape);
}

bool is_stored_as_held(ElementType type) { return !is_packed(type) && type != ElementType::Bool; }

Tensor unpack(Bytes stored, ElementType type, const Shape& shape) {
  Tensor tensor = uninitialized_tensor(type, shape);
  if (is_packed(type)) {
    spread(stored, tensor);
  } else if (type == ElementType::Bool) {
    std::ranges::transform(stored, tensor.mutable_data<bool>().begin(),
                           [](std::byte value) { return value != std::byte{0}; });
  } else {
    std::ranges::copy(stored, tensor.mutable_bytes().begin());
  }
  return tensor;
}

std::string pack(const Tensor& tensor) {
  const Bytes held = tensor.bytes();
  if (!is_packed(tensor.type())) return {reinterpret_cast<const char*>(held.data()), held.size()};
  const int bits = element_bits(tensor.type());
  const int mask = (1 << bits) - 1;
  std::string stored(packed_size(tensor.type(), tensor.shape()), '\0');
  std::size_t position = 0;
  for (const std::byte element : held) {
    char& target = stored[position / 8];
    target = static_cast<char>(target | (std::to_integer<int>(element) & mask) << (position % 8));
    position += bits;
  }
  return stored;
}

}  // namespace sardonyx::loader
