#pragma once

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct OrtMemoryInfo {
  std::string name = "Cpu";
  OrtAllocatorType allocator = OrtDeviceAllocator;
  OrtMemType use = OrtMemTypeDefault;
  OrtMemoryInfoDeviceType device = OrtMemoryInfoDeviceType_CPU;
  OrtDeviceMemoryType device_memory = OrtDeviceMemoryType_DEFAULT;
  int id = 0;
  std::uint32_t vendor = 0;

  friend bool operator==(const OrtMemoryInfo&, const OrtMemoryInfo&) = default;
};

namespace sardonyx::c_api {

/// Gives memory from the heap, aligned for any vector instruction.
struct HeapAllocator : OrtAllocator {
  explicit HeapAllocator(OrtMemoryInfo info);

  OrtMemoryInfo memory;
};

HeapAllocator& default_allocator();
void require_cpu(const OrtMemoryInfo& memory);
const OrtMemoryInfo& memory_of(const OrtAllocator& allocator);

/// Frees with an allocator. Ours may have been released by then.
class Free {
 public:
  explicit Free(OrtAllocator& allocator);
  void operator()(void* block) const { allocator_->Free(allocator_, block); }

 private:
  OrtAllocator* allocator_;
};

/// Memory of the caller's allocator. It is freed again if the call fails before `release` hands it over.
template <class T>
using Allocated = std::unique_ptr<T[], Free>;

/// Null for no bytes.
void* allocate_bytes(OrtAllocator& allocator, std::size_t size);

template <class T>
Allocated<T> allocate(OrtAllocator& allocator, std::size_t count) {
  return {static_cast<T*>(allocate_bytes(allocator, count * sizeof(T))), Free(allocator)};
}

/// A copy with a terminating zero.
Allocated<char> allocate_text(OrtAllocator& allocator, std::string_view text);

/// An array that takes over the objects, all of them or none.
template <class T, class Owners>
T** hand_over(OrtAllocator& allocator, Owners& owners) {
  Allocated<T*> array = allocate<T*>(allocator, owners.size());
  std::ranges::transform(owners, array.get(), [](auto& owner) { return owner.release(); });
  return array.release();
}

}  // namespace sardonyx::c_api
