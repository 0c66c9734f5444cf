#include "bindings/c/stored_tensor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "bindings/c/status.h"

namespace sardonyx::c_api {
namespace {

/// 0 for a type that is not packed.
unsigned packed_bits(ElementType type) {
  switch (type) {
    case ElementType::UInt4:
    case ElementType::Int4:
    case ElementType::Float4E2M1: return 4;
    case ElementType::UInt2:
    case ElementType::Int2: return 2;
    default: return 0;
  }
}

Tensor pack(const Tensor& tensor) {
  const unsigned bits = packed_bits(tensor.type());
  const auto size = static_cast<int64_t>(StoredTensor::storage_size(tensor.type(), tensor.shape()));
  Tensor packed(ElementType::UInt8, {size});
  const auto bytes = packed.mutable_bytes();
  std::size_t position = 0;
  for (const std::byte element : tensor.bytes()) {
    bytes[position / 8] |= (element & static_cast<std::byte>((1U << bits) - 1)) << position % 8;
    position += bits;
  }
  return packed;
}

Tensor unpack(std::span<const std::byte> bytes, ElementType type, const Shape& shape) {
  const unsigned bits = packed_bits(type);
  const unsigned sign = type == ElementType::Int4 || type == ElementType::Int2 ? 1U << (bits - 1) : 0;
  Tensor tensor(type, shape);
  std::size_t position = 0;
  for (std::byte& element : tensor.mutable_bytes()) {
    const unsigned code = std::to_integer<unsigned>(bytes[position / 8] >> position % 8) & ((1U << bits) - 1);
    element = static_cast<std::byte>((code ^ sign) - sign);
    position += bits;
  }
  return tensor;
}

}  // namespace

StoredTensor::StoredTensor(const Tensor& tensor)
    : type_(tensor.type()),
      shape_(tensor.shape()),
      storage_(packed_bits(type_) != 0 ? pack(tensor) : tensor) {}

StoredTensor::StoredTensor(ElementType type, Shape shape, void* storage, std::shared_ptr<const void> owner)
    : type_(type), shape_(std::move(shape)) {
  const auto size = static_cast<int64_t>(storage_size(type, shape_));
  storage_ = packed_bits(type) != 0 ? Tensor(ElementType::UInt8, {size}, storage, std::move(owner))
                                    : Tensor(type, shape_, storage, std::move(owner));
}

std::size_t StoredTensor::storage_size(ElementType type, const Shape& shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    fail(ORT_INVALID_ARGUMENT, "shape {} has a negative size", shape);
  }
  const Tensor checked(type, shape, nullptr, nullptr);
  const auto count = static_cast<std::size_t>(checked.size());
  const unsigned bits = packed_bits(type);
  return bits != 0 ? (count + 8 / bits - 1) / (8 / bits) : count * element_size(type);
}

StoredTensor StoredTensor::allocate(OrtAllocator& allocator, ElementType type, Shape shape) {
  const std::size_t size = storage_size(type, shape);
  if (type == ElementType::String || size == 0) return StoredTensor(Tensor(type, std::move(shape)));
  const std::shared_ptr<std::byte[]> storage = c_api::allocate<std::byte>(allocator, size);
  return {type, std::move(shape), storage.get(), storage};
}

bool StoredTensor::is_aligned() const {
  return reinterpret_cast<std::uintptr_t>(bytes().data()) % std::min(element_size(type_), sizeof(double)) ==
         0;
}

std::span<std::byte> StoredTensor::bytes() const {
  // Like a span, a const one still lets its elements be written.
  return {const_cast<std::byte*>(storage_.bytes().data()), storage_.bytes().size()};
}

std::span<std::string> StoredTensor::strings() const {
  if (type_ != ElementType::String) fail(ORT_FAIL, "the tensor holds {}, not strings", to_string(type_));
  const auto strings = storage_.data<std::string>();
  return {const_cast<std::string*>(strings.data()), strings.size()};
}

Tensor StoredTensor::tensor() const {
  if (is_packed()) return unpack(bytes(), type_, shape_);
  if (is_aligned()) return storage_;
  Tensor aligned(type_, shape_);
  std::ranges::copy(bytes(), aligned.mutable_bytes().begin());
  return aligned;
}

void StoredTensor::copy_from(const StoredTensor& source) const {
  if (source.type_ != type_ || source.shape_ != shape_) {
    fail(ORT_INVALID_ARGUMENT, "a tensor of {} {} cannot take one of {} {}", to_string(type_), shape_,
         to_string(source.type_), source.shape_);
  }
  if (bytes().empty() || bytes().data() == source.bytes().data()) return;
  if (type_ == ElementType::String) {
    std::ranges::copy(source.strings(), strings().begin());
  } else {
    std::memmove(bytes().data(), source.bytes().data(), bytes().size());
  }
}

}  // namespace sardonyx::c_api
