// Places blocks in one arena so that those alive at the same time do not overlap.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>

namespace sardonyx {

/// Replays a run's allocations once, while planning. A block takes the smallest gap that fits it.
class ArenaLayout {
 public:
  /// The offset of a new block, aligned for any vector.
  std::size_t allocate(std::size_t bytes);
  void release(std::size_t offset, std::size_t bytes);

  /// How large the arena has to be.
  std::size_t size() const { return size_; }

 private:
  void add_gap(std::size_t offset, std::size_t bytes);
  void remove_gap(std::size_t offset, std::size_t bytes);

  std::map<std::size_t, std::size_t> gap_at_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;
  // Everything from here on is free.
  std::size_t top_ = 0;
  std::size_t size_ = 0;
};

}  // namespace sardonyx
