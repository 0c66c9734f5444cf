#include "sardonyx/tensor.h"

#include "core/elements.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/shape.h"

namespace sardonyx {

Tensor::Tensor(const Tensor& other) = default;
Tensor& Tensor::operator=(const Tensor& other) = default;
Tensor::Tensor(Tensor&& other) noexcept
    : type_(std::exchange(other.type_, ElementType::Undefined)),
      shape_(std::move(other.shape_)),
      size_(std::exchange(other.size_, 0)),
      byte_size_(std::exchange(other.byte_size_, 0)),
      elements_(std::exchange(other.elements_, nullptr)),
      owner_(std::move(other.owner_)) {}
Tensor::~Tensor() = default;

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  type_ = std::exchange(other.type_, ElementType::Undefined);
  shape_ = std::exchange(other.shape_, {});
  size_ = std::exchange(other.size_, 0);
  byte_size_ = std::exchange(other.byte_size_, 0);
  elements_ = std::exchange(other.elements_, nullptr);
  owner_ = std::move(other.owner_);
  return *this;
}

Tensor Tensor::zeros(ElementType type, Shape shape) {
  Tensor tensor = uninitialized_tensor(type, std::move(shape));
  if (type != ElementType::String) std::ranges::fill(tensor.mutable_bytes(), std::byte{0});
  return tensor;
}

Tensor::Tensor(ElementType type, Shape shape, void* elements, std::shared_ptr<const void> owner)
    : type_(type),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      byte_size_(byte_size(type, shape_)),
      elements_(elements),
      owner_(std::move(owner)) {
  if (element_size(type) == 0) invalid_input("a tensor needs an element type");
  require_rank_within_limit(std::ssize(shape_));
}

Tensor Tensor::clone() const {
  if (type_ == ElementType::Undefined) return {};
  Tensor copy = uninitialized_tensor(type_, shape_);
  copy_elements(*this, copy);
  return copy;
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result(type_, std::move(shape), elements_, owner_);
  result.require_size(size_);
  return result;
}

void Tensor::require_size(std::size_t count) const {
  if (count != static_cast<std::size_t>(size_)) {
    invalid_input("shape {} has {} elements, but {} were given", to_string(shape_), size_, count);
  }
}

void Tensor::require_type(ElementType type) const {
  if (type != type_) invalid_input("the tensor holds {}, not {}", to_string(type_), to_string(type));
}

}  // namespace sardonyx
