#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "sardonyx/element_type.h"

namespace sardonyx {

using Shape = std::vector<std::int64_t>;

/// A dense array in row-major order. Copies share the elements; `clone` does not.
class SARDONYX_API Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other);
  /// Leaves `other` without a type and without elements.
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor();

  /// Allocates a tensor of zeros, or of empty strings. A template, so that `{}` is always a scalar's shape.
  template <std::same_as<ElementType> Type>
  Tensor(Type type, Shape shape) : Tensor(zeros(type, std::move(shape))) {}

  /// Copies `elements`, which must fill `shape` exactly.
  template <Element T>
  Tensor(Shape shape, const std::vector<T>& elements) : Tensor(element_type_of<T>, std::move(shape)) {
    require_size(elements.size());
    std::copy(elements.begin(), elements.end(), mutable_data<T>().begin());
  }

  /// Uses memory that `owner` keeps alive. Without an owner the caller must keep it alive.
  Tensor(ElementType type, Shape shape, void* elements, std::shared_ptr<const void> owner);

  ElementType type() const { return type_; }
  const Shape& shape() const& { return shape_; }
  Shape shape() const&& { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  bool owns_data() const { return owner_ != nullptr; }

  /// Throws unless `T` is the element type.
  template <Element T>
  std::span<const T> data() const& {
    require_type(element_type_of<T>);
    return {static_cast<const T*>(elements_), static_cast<std::size_t>(size_)};
  }
  template <Element T>
  std::span<T> mutable_data() & {
    require_type(element_type_of<T>);
    return {static_cast<T*>(elements_), static_cast<std::size_t>(size_)};
  }
  std::span<const std::byte> bytes() const& { return {static_cast<std::byte*>(elements_), byte_size_}; }
  std::span<std::byte> mutable_bytes() & { return {static_cast<std::byte*>(elements_), byte_size_}; }

  // The span would outlive the temporary that owns its memory.
  template <Element T>
  void data() const&& = delete;
  void bytes() const&& = delete;

  Tensor clone() const;
  /// The same elements under another shape of the same size.
  Tensor reshaped(Shape shape) const;

 protected:
  void require_size(std::size_t count) const;

 private:
  static Tensor zeros(ElementType type, Shape shape);
  void require_type(ElementType type) const;

  ElementType type_ = ElementType::Undefined;
  Shape shape_;
  std::int64_t size_ = 0;
  std::size_t byte_size_ = 0;
  void* elements_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// The caller's memory as an input, without a copy. A run never writes to it, and no output refers to it.
class TensorView : public Tensor {
 public:
  template <class T, std::size_t Extent>
    requires Element<std::remove_const_t<T>>
  TensorView(std::span<T, Extent> elements, Shape shape)
      : Tensor(element_type_of<std::remove_const_t<T>>, std::move(shape),
               const_cast<std::remove_const_t<T>*>(elements.data()), nullptr) {
    require_size(elements.size());
  }

  template <Element T>
  void mutable_data() = delete;
  void mutable_bytes() = delete;
};

}  // namespace sardonyx
