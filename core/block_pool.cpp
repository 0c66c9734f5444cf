#include "core/block_pool.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/memory.h"

namespace sardonyx {
namespace {

constexpr std::size_t kSmallest = std::size_t{16} << 10U, kLargest = std::size_t{256} << 20U;
constexpr std::size_t kMostIdleBlocks = 512;

}  // namespace

struct BlockPool::Loan {
  Loan(Block lent, std::weak_ptr<BlockPool> lender) : block(std::move(lent)), pool(std::move(lender)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (const std::shared_ptr<BlockPool> alive = pool.lock()) alive->take_back(std::move(block));
  }

  Block block;
  std::weak_ptr<BlockPool> pool;
};

bool BlockPool::suits(std::size_t size) { return kSharesBlocks && size >= kSmallest && size <= kLargest; }

std::shared_ptr<std::byte> BlockPool::allocate(std::size_t size) {
  Block block = take(size);
  if (!block.memory) {
    // With room for a KV cache that grows from run to run.
    block.size = size + size / 8;
    block.memory = allocate_bytes(block.size);
  }
  const auto loan = std::make_shared<Loan>(std::move(block), weak_from_this());
  return {loan, loan->block.memory.get()};
}

BlockPool::Block BlockPool::take(std::size_t size) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return {};
  idle_.reserve(kMostIdleBlocks);
  // The latest to come back is the likeliest to be in the CPU's caches.
  const auto fits = [&](const Block& block) { return block.size >= size && block.size <= size + size / 2; };
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), fits);
  if (found != idle_.rend()) {
    Block block = std::move(*found);
    idle_.erase(std::next(found).base());
    return block;
  }
  // As much goes as is about to come, so that idle blocks do not add to the peak.
  auto kept = idle_.begin();
  for (std::size_t freed = 0; kept != idle_.end() && freed < size; ++kept) freed += kept->size;
  idle_.erase(idle_.begin(), kept);
  return {};
}

void BlockPool::take_back(Block block) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  block.is_stale = false;
  if (lock && idle_.size() < idle_.capacity()) idle_.push_back(std::move(block));
}

void BlockPool::trim() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  std::erase_if(idle_, [](const Block& block) { return block.is_stale; });
  for (Block& block : idle_) block.is_stale = true;
}

void BlockPool::clear() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) idle_.clear();
}

std::size_t BlockPool::idle_bytes() const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock ? std::transform_reduce(idle_.begin(), idle_.end(), std::size_t{0}, std::plus(),
                                      std::mem_fn(&Block::size))
              : 0;
}

}  // namespace sardonyx
