#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "sardonyx/tensor.h"

namespace sardonyx {

/// A tensor that is known before the run, such as a weight. Safe to share between threads.
///
/// Its bytes may lie in a mapped file, where most are misaligned. A backend that packs them reads `bytes()`;
/// everyone else asks for `tensor()`, which makes an aligned copy the first time if it has to.
class Constant {
 public:
  /// `release` tells the system that the bytes will not be read again soon. They must stay readable.
  explicit Constant(const Tensor& stored, std::function<void()> release = {});

  ElementType type() const { return stored_.type(); }
  const Shape& shape() const { return stored_.shape(); }
  std::int64_t size() const { return stored_.size(); }

  const Tensor& tensor() const;
  std::span<const std::byte> bytes() const { return stored_.bytes(); }
  /// Call after packing, so that the weights are not resident twice.
  void release_pages() const;

 private:
  Tensor stored_;
  std::function<void()> release_;
  mutable std::once_flag aligned_once_;
  mutable Tensor aligned_;
};

using ConstantPtr = std::shared_ptr<const Constant>;

ConstantPtr make_constant(const Tensor& tensor);

}  // namespace sardonyx
