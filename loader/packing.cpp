#include "loader/packing.h"

#include <algorithm>
#include <bit>

#include "core/memory.h"
#include "core/type_set.h"

namespace sardonyx::loader {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX files are little-endian");

bool is_packed(ElementType type) { return element_bits(type) < 8; }

// A 6-bit element may straddle two bytes.
void spread(Bytes stored, Tensor& tensor) {
  const int bits = element_bits(tensor.type());
  const int mask = (1 << bits) - 1;
  const bool is_signed = tensor.type() == ElementType::Int4 || tensor.type() == ElementType::Int2;
  const int sign = is_signed ? 1 << (bits - 1) : 0;
  std::size_t position = 0;
  for (std::byte& element : tensor.mutable_bytes()) {
    const int low = std::to_integer<int>(stored[position / 8]);
    const int high = std::to_integer<int>(stored[(position + bits - 1) / 8]);
    const int field = ((high << 8 | low) >> (position % 8)) & mask;
    element = static_cast<std::byte>((field ^ sign) - sign);
    position += bits;
  }
}

}  // namespace

int64_t packed_size(ElementType type, ShapeView shape) {
  if (!is_packed(type)) return byte_size(type, shape);
  return ceil_div(checked_multiply(element_count(shape), element_bits(type)), 8);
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
    const int shifted = (std::to_integer<int>(element) & mask) << (position % 8);
    char &low = stored[position / 8], &high = stored[(position + bits - 1) / 8];
    low = static_cast<char>(low | shifted);
    high = static_cast<char>(high | shifted >> 8);
    position += bits;
  }
  return stored;
}

}  // namespace sardonyx::loader
