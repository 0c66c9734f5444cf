#include "core/kv_cache.h"

#include <algorithm>

#include "core/memory.h"

namespace sardonyx {

KvCache::KvCache(const Tensor& dense, RunContext& context)
    : type_(dense.type()),
      shape_(dense.shape()),
      row_bytes_(byte_size(type_, Shape{shape_[3]})),
      capacity_(length()) {
  move_to_larger(dense.bytes().data(), length(), context);
}

Tensor KvCache::handle(int64_t rows) const {
  return {type_, {shape_[0], shape_[1], rows, shape_[3]}, memory_.get(), memory_};
}

Tensor KvCache::to_dense() const {
  Tensor dense = uninitialized_tensor(type_, shape_);
  const int64_t head_bytes = length() * row_bytes_;
  for (int64_t head = 0; head * head_bytes < std::ssize(dense.bytes()); ++head)
    std::copy_n(row(head, 0), head_bytes, dense.mutable_bytes().begin() + head * head_bytes);
  return dense;
}

void KvCache::move_to_larger(const std::byte* from, int64_t wanted, RunContext& context) {
  constexpr int64_t kLeastRoom = 128;
  const int64_t capacity = wanted == 0 ? 0 : checked_add(wanted, std::max(wanted / 4, kLeastRoom));
  const std::size_t size = byte_size(type_, Shape{shape_[0], shape_[1], capacity, shape_[3]});
  context.require_memory(size);
  std::shared_ptr<std::byte> memory = allocate_bytes(size);
  for (int64_t head = 0; length() * row_bytes_ > 0 && head < shape_[0] * shape_[1]; ++head)
    std::copy_n(from + head * capacity_ * row_bytes_, length() * row_bytes_,
                memory.get() + head * capacity * row_bytes_);
  context.count_state_bytes(static_cast<int64_t>(size) - static_cast<int64_t>(memory_ ? bytes() : 0));
  memory_ = std::move(memory);
  capacity_ = capacity;
}

Tensor KvCache::extend(int64_t new_length, std::span<const int64_t> first_rows, int64_t count,
                       RunContext& context) {
  if (new_length > capacity_) move_to_larger(memory_.get(), new_length, context);
  for (int64_t head = 0; head < shape_[0] * shape_[1]; ++head) {
    const int64_t first = first_rows[head / shape_[1]], end = first + count;
    // A sequence that is shorter than the longest goes on inside the rows that the cache has already.
    if (first < std::min(end, length()))
      undo_log_.push_back({head, first, {row(head, first), row(head, std::min(end, length()))}});
    std::fill(row(head, std::max(end, length())), row(head, new_length), std::byte{0});
  }
  return handle(new_length);
}

void KvCache::commit(int64_t new_length) noexcept {
  shape_[2] = new_length;
  undo_log_.clear();
}

void KvCache::roll_back() noexcept {
  for (const auto& [head, first_row, content] : undo_log_) std::ranges::copy(content, row(head, first_row));
  undo_log_.clear();
}

}  // namespace sardonyx
