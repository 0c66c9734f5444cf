// Where the memory of tensors, arenas and packed weights comes from.
#pragma once

#include <cstddef>
#include <memory>

#include "sardonyx/tensor.h"

namespace sardonyx {

/// A cache line, and the widest vector register.
inline constexpr std::size_t kAlignment = 64;

/// Whether arenas and packed weights are carved from large blocks. AddressSanitizer sees an overrun only at
/// the end of one.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kSharesBlocks = false;
#else
inline constexpr bool kSharesBlocks = true;
#endif

/// Aligned and uninitialised. Large blocks are on huge pages where the system has them.
std::shared_ptr<std::byte> allocate_bytes(std::size_t size);

/// Zeros straight from the system, which take memory only once they are written, and go back to it when they
/// are freed. `size` must not be 0.
std::shared_ptr<std::byte> allocate_pages(std::size_t size);
/// Like `allocate_bytes`, for a block that must go back to the system when it is freed. The heap would keep
/// it.
std::shared_ptr<std::byte> allocate_returnable(std::size_t size);
/// Page faults dominate a first run, and a huge page takes one where small pages take 512. `block` must be
/// at the start of a page.
void prefer_huge_pages(void* block, std::size_t size);

/// Like `Tensor(type, shape)`, for a caller that is about to write every element.
Tensor uninitialized_tensor(ElementType type, Shape shape);

/// The least of the machine's memory, the container's and what `ulimit` allows, when first asked.
std::size_t usable_memory();
/// Throws for a block larger than that. The system might grant it, and end the process once it is used.
void require_usable(std::size_t size);

}  // namespace sardonyx
