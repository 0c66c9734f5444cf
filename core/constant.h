#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "sardonyx/tensor.h"

namespace sardonyx {

/// Element `i` is `(stored[i] - zero_points[j]) * scales[j]`, where `j` is `i / run % scales.size()`.
struct Dequantization {
  std::vector<float> scales;
  std::vector<float> zero_points;
  std::int64_t run = 1;
};

/// A tensor that is known before the run, such as a weight. Safe to share between threads.
///
/// Its elements need not be in memory. A weight starts out in its file, and once a backend has packed it
/// without loss, the packed form stands in for it. So it is held once.
class Constant {
 public:
  /// Writes all the elements.
  using Source = std::function<void(std::span<std::byte>)>;

  explicit Constant(const Tensor& elements);
  /// For elements that may go away, as those in a file do. Not for strings.
  Constant(ElementType type, Shape shape, Source source);
  /// The float32 values of a float16 or bfloat16 constant, or with scales those of an 8-bit one. They are
  /// made only if they are read.
  explicit Constant(const std::shared_ptr<const Constant>& narrow, Dequantization dequantization = {});

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const { return size_; }
  std::size_t byte_size() const { return size_ * element_size(type_); }

  /// These keep the elements in memory from then on.
  const Tensor& tensor() const;
  std::span<const std::byte> bytes() const { return tensor().bytes(); }

  /// These do not. The first has no type unless they happen to be there.
  Tensor in_memory() const;
  Tensor transient() const;
  void read(std::span<std::byte> to) const;
  /// What its elements would be widened from, if they were read now. Otherwise null.
  std::shared_ptr<const Constant> narrow_source() const;
  const Dequantization& dequantization() const { return dequantization_; }

  /// Makes it independent of the source that it was made with.
  void detach() const;
  /// Takes a source that lasts, and frees the elements unless `tensor()` has been asked for.
  void restore_from(Source source) const;

 private:
  void load() const;

  ElementType type_;
  Shape shape_;
  std::int64_t size_;
  Dequantization dequantization_;
  mutable std::mutex mutex_;
  mutable Tensor elements_;
  mutable Source source_;
  mutable std::shared_ptr<const Constant> narrow_source_;
  mutable bool source_lasts_ = false;
  mutable std::atomic<bool> is_kept_ = false;
};

using ConstantPtr = std::shared_ptr<const Constant>;

ConstantPtr make_constant(const Tensor& tensor);

}  // namespace sardonyx
