#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace sardonyx {

/// Takes back the memory of a session's large tensors when their last owner lets go, on whichever thread, for
/// the next run to use. The system would hand out new pages, and faulting those in can cost more than a run.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  static bool suits(std::size_t size);

  /// Aligned and uninitialised. It may outlive the pool.
  std::shared_ptr<std::byte> allocate(std::size_t size);
  /// Frees the blocks that have lain idle since the call before.
  void trim();
  void clear();
  std::size_t idle_bytes() const;

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t size = 0;
    bool is_stale = false;
  };
  struct Loan;

  Block take(std::size_t size);
  void take_back(Block block) noexcept;

  // Nobody waits for it, since after a fork its holder may be gone. They do without the pool instead.
  mutable std::mutex mutex_;
  std::vector<Block> idle_;
};

}  // namespace sardonyx
