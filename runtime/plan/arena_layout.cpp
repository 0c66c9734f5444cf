#include "runtime/plan/arena_layout.h"

#include <algorithm>

#include "core/memory.h"
#include "core/shape.h"

namespace sardonyx {
namespace {

// Never 0, so that no two blocks share an offset.
std::size_t padded(std::size_t bytes) {
  return std::max((bytes + kAlignment - 1) / kAlignment, std::size_t{1}) * kAlignment;
}

}  // namespace

std::size_t ArenaLayout::allocate(std::size_t bytes) {
  bytes = padded(bytes);
  const auto fitting = gaps_by_size_.lower_bound({bytes, 0});
  if (fitting == gaps_by_size_.end()) {
    const std::size_t offset = top_;
    top_ = checked_add(static_cast<int64_t>(top_), static_cast<int64_t>(bytes));
    size_ = std::max(size_, top_);
    return offset;
  }
  const auto [gap_bytes, offset] = *fitting;
  remove_gap(offset, gap_bytes);
  if (gap_bytes > bytes) add_gap(offset + bytes, gap_bytes - bytes);
  return offset;
}

void ArenaLayout::release(std::size_t offset, std::size_t bytes) {
  std::size_t end = offset + padded(bytes);
  if (const auto after = gap_at_.find(end); after != gap_at_.end()) {
    end += after->second;
    remove_gap(after->first, after->second);
  }
  if (const auto after = gap_at_.lower_bound(offset); after != gap_at_.begin()) {
    const auto [before, before_bytes] = *std::prev(after);
    if (before + before_bytes == offset) {
      offset = before;
      remove_gap(before, before_bytes);
    }
  }
  if (end == top_) {
    top_ = offset;
  } else {
    add_gap(offset, end - offset);
  }
}

void ArenaLayout::add_gap(std::size_t offset, std::size_t bytes) {
  gap_at_.emplace(offset, bytes);
  gaps_by_size_.emplace(bytes, offset);
}

void ArenaLayout::remove_gap(std::size_t offset, std::size_t bytes) {
  gap_at_.erase(offset);
  gaps_by_size_.erase({bytes, offset});
}

}  // namespace sardonyx
