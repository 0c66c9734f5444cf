#include "core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "core/error.h"
#include "core/shape.h"

namespace sardonyx {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

[[noreturn]] void out_of_memory(std::size_t size) {
  fail(ErrorKind::LimitExceeded, "out of memory: cannot allocate {} bytes", size);
}

// Page faults dominate a first run, and a huge page takes one where small pages take 512.
void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  madvise(block, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(std::size_t size) {
  if (size > physical_memory()) out_of_memory(size);
  const bool is_large = size >= kHugePage;
  void* block = nullptr;
  if (posix_memalign(&block, is_large ? kHugePage : kAlignment, std::max<std::size_t>(size, 1)) != 0) {
    out_of_memory(size);
  }
  if (is_large) prefer_huge_pages(block, size);
  return {static_cast<std::byte*>(block), std::free};
}

Tensor uninitialized_tensor(ElementType type, Shape shape) {
  const auto size = static_cast<std::size_t>(byte_size(type, shape));
  if (type != ElementType::String) {
    const auto block = allocate_bytes(size);
    return {type, std::move(shape), block.get(), block};
  }
  if (size > physical_memory()) out_of_memory(size);
  const auto strings = std::make_shared<std::vector<std::string>>(element_count(shape));
  return {type, std::move(shape), strings->data(), strings};
}

std::size_t physical_memory() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return bytes;
}

}  // namespace sardonyx
