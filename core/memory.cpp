#include "core/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "core/error.h"
#include "core/shape.h"
#include "core/threads/control_groups.h"

namespace sardonyx {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

std::size_t find_usable_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  bytes = std::min(bytes, memory_quota().value_or(bytes));
  // Linux does not enforce the last, but batch systems state a job's share with it.
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes))
      bytes = static_cast<int64_t>(limit.rlim_cur);
  }
  return bytes;
}

[[noreturn]] void cannot_allocate(std::size_t size) {
  fail(ErrorKind::LimitExceeded, "out of memory: cannot allocate {} bytes", size);
}

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  if (size >= kHugePage) madvise(block, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

// The splinters that posix_memalign leaves around each block fragment the heap without end when sizes vary.
std::shared_ptr<std::byte> allocate_bytes(std::size_t size) {
  require_usable(size);
  const std::size_t alignment = size >= kHugePage ? kHugePage : kAlignment;
  std::size_t padded = size + alignment;
  void* block = kSharesBlocks ? std::malloc(padded) : nullptr;
  if (!kSharesBlocks && posix_memalign(&block, alignment, std::max<std::size_t>(size, 1)) != 0)
    block = nullptr;
  if (block == nullptr) cannot_allocate(size);
  const std::shared_ptr<void> owner(block, std::free);
  std::align(alignment, size, block, padded);
  prefer_huge_pages(block, size);
  return {owner, static_cast<std::byte*>(block)};
}

std::shared_ptr<std::byte> allocate_pages(std::size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) cannot_allocate(size);
  return {static_cast<std::byte*>(pages), [size](std::byte* start) { munmap(start, size); }};
}

std::shared_ptr<std::byte> allocate_returnable(std::size_t size) {
  constexpr std::size_t kFewPages = std::size_t{64} << 10U;
  if (size < kFewPages || !kSharesBlocks) return allocate_bytes(size);
  require_usable(size);
  std::shared_ptr<std::byte> pages = allocate_pages(size);
  prefer_huge_pages(pages.get(), size);
  return pages;
}

Tensor uninitialized_tensor(ElementType type, Shape shape) {
  const auto size = static_cast<std::size_t>(byte_size(type, shape));
  if (type != ElementType::String) {
    const auto block = allocate_bytes(size);
    return {type, std::move(shape), block.get(), block};
  }
  require_usable(size);
  const auto strings = std::make_shared<std::vector<std::string>>(element_count(shape));
  return {type, std::move(shape), strings->data(), strings};
}

std::size_t usable_memory() {
  static const std::size_t bytes = find_usable_memory();
  return bytes;
}

void require_usable(std::size_t size) {
  if (size > usable_memory()) {
    fail(ErrorKind::LimitExceeded, "out of memory: needs {} bytes, but the memory limit is {} bytes", size,
         usable_memory());
  }
}

}  // namespace sardonyx
