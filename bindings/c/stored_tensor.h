#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "bindings/c/memory.h"
#include "sardonyx/tensor.h"

namespace sardonyx::c_api {

/// A tensor as ONNX Runtime's callers see it. That differs from `Tensor` in the types that are narrower than
/// a byte, which are packed from the low bits up. Copies share the elements.
class StoredTensor {
 public:
  /// Shares the elements, unless they must be packed.
  explicit StoredTensor(const Tensor& tensor);
  /// Uses `storage_size(type, shape)` bytes, which `owner` keeps alive if there is one.
  StoredTensor(ElementType type, Shape shape, void* storage, std::shared_ptr<const void> owner);

  static std::size_t storage_size(ElementType type, const Shape& shape);
  /// Numbers are left uninitialised.
  static StoredTensor allocate(OrtAllocator& allocator, ElementType type, Shape shape);

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  bool is_packed() const { return storage_.type() != type_; }
  bool is_aligned() const;
  std::span<std::byte> bytes() const;
  /// Throws unless it holds strings.
  std::span<std::string> strings() const;

  /// Shares the elements, unless they are packed or misaligned.
  Tensor tensor() const;
  /// Throws unless the types and shapes are equal.
  void copy_from(const StoredTensor& source) const;

 private:
  ElementType type_;
  Shape shape_;
  Tensor storage_;
};

}  // namespace sardonyx::c_api
