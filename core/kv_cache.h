#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/run_context.h"
#include "core/shape.h"

namespace sardonyx {

/// Keys or values, [batch, heads, length, size], with room after each head's rows for more. What a run does
/// to it counts only once that is committed.
class KvCache {
 public:
  KvCache(const Tensor& dense, RunContext& context);

  /// Stands for the cache in a graph. Its elements are not dense, so only attention and Shape may read it.
  Tensor handle() const { return handle(length()); }
  bool has_handle(const Tensor& tensor) const { return tensor.bytes().data() == memory_.get(); }
  Tensor to_dense() const;

  int64_t length() const { return shape_[2]; }
  int64_t capacity() const { return capacity_; }
  std::size_t bytes() const { return shape_[0] * shape_[1] * capacity_ * row_bytes_; }

  /// Gets ready for `count` rows to be written into each sequence, from its entry of `first_rows` on, and
  /// returns the handle for `new_length` rows. New rows that those leave out are zeros.
  Tensor extend(int64_t new_length, std::span<const int64_t> first_rows, int64_t count, RunContext& context);
  /// With the length of that handle, or to shorten the cache.
  void commit(int64_t new_length) noexcept;
  void roll_back() noexcept;

 private:
  struct Overwritten {
    int64_t head, first_row;
    std::vector<std::byte> bytes;
  };

  Tensor handle(int64_t rows) const;
  /// `head` counts through the batch.
  std::byte* row(int64_t head, int64_t index) const {
    return memory_.get() + (head * capacity_ + index) * row_bytes_;
  }
  void move_to_larger(const std::byte* from, int64_t wanted, RunContext& context);

  ElementType type_;
  Shape shape_;
  int64_t row_bytes_;
  int64_t capacity_;
  std::shared_ptr<std::byte> memory_;
  std::vector<Overwritten> undo_log_;
};

}  // namespace sardonyx
