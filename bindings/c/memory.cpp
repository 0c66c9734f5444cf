#include "bindings/c/memory.h"

#include <cstdlib>

#include "bindings/c/entry.h"
#include "bindings/c/key_value_pairs.h"
#include "bindings/c/table.h"

namespace sardonyx::c_api {
namespace {

void* heap_allocate(OrtAllocator*, std::size_t size) {
  constexpr std::size_t kAlignment = 64;
  void* block = nullptr;
  return size > 0 && posix_memalign(&block, kAlignment, size) == 0 ? block : nullptr;
}

void heap_free(OrtAllocator*, void* block) { std::free(block); }

// Programs describe a GPU's memory before they know whether they will get its provider.
OrtMemoryInfo memory_named(std::string_view name) {
  constexpr std::uint32_t kNvidia = 0x10DE;
  OrtMemoryInfo memory{.name = std::string(name)};
  if (name == "Cpu") return memory;
  if (name != "Cuda" && name != "CudaPinned") fail(ORT_INVALID_ARGUMENT, "there is no device {:?}", name);
  memory.device = OrtMemoryInfoDeviceType_GPU;
  memory.vendor = kNvidia;
  if (name == "CudaPinned") memory.device_memory = OrtDeviceMemoryType_HOST_ACCESSIBLE;
  return memory;
}

void define_memory_info(OrtApi& api) {
  api.CreateCpuMemoryInfo = entry([](OrtAllocatorType allocator, OrtMemType use, OrtMemoryInfo*& out) {
    out = new OrtMemoryInfo{.allocator = allocator, .use = use};
  });
  api.CreateMemoryInfo = entry(
      [](std::string_view name, OrtAllocatorType allocator, int id, OrtMemType use, OrtMemoryInfo*& out) {
        out = new OrtMemoryInfo(memory_named(name));
        out->allocator = allocator;
        out->use = use;
        if (out->device != OrtMemoryInfoDeviceType_CPU) out->id = id;
      });
  api.CreateMemoryInfo_V2 = entry([](std::string_view name, OrtMemoryInfoDeviceType device, uint32_t vendor,
                                     int32_t id, OrtDeviceMemoryType device_memory, size_t,
                                     OrtAllocatorType allocator, OrtMemoryInfo*& out) {
    const OrtMemType use = device_memory == OrtDeviceMemoryType_DEFAULT ? OrtMemTypeDefault : OrtMemTypeCPU;
    out = new OrtMemoryInfo{std::string(name), allocator, use, device, device_memory, id, vendor};
  });
  api.ReleaseMemoryInfo = release;

  api.CompareMemoryInfo =
      entry([](const OrtMemoryInfo& a, const OrtMemoryInfo& b, int& out) { out = a == b ? 0 : -1; });
  api.MemoryInfoGetName =
      entry([](const OrtMemoryInfo& memory, const char*& out) { out = memory.name.c_str(); });
  api.MemoryInfoGetId = entry([](const OrtMemoryInfo& memory, int& out) { out = memory.id; });
  api.MemoryInfoGetMemType = entry([](const OrtMemoryInfo& memory, OrtMemType& out) { out = memory.use; });
  api.MemoryInfoGetType =
      entry([](const OrtMemoryInfo& memory, OrtAllocatorType& out) { out = memory.allocator; });
  api.MemoryInfoGetDeviceType = [](const OrtMemoryInfo* memory, OrtMemoryInfoDeviceType* out) {
    if (memory != nullptr && out != nullptr) *out = memory->device;
  };
  api.MemoryInfoGetDeviceMemType = [](const OrtMemoryInfo* memory) noexcept {
    return memory != nullptr ? memory->device_memory : OrtDeviceMemoryType_DEFAULT;
  };
  api.MemoryInfoGetVendorId = [](const OrtMemoryInfo* memory) noexcept {
    return memory != nullptr ? memory->vendor : 0;
  };
}

void define_allocators(OrtApi& api) {
  api.GetAllocatorWithDefaultOptions = entry([](OrtAllocator*& out) { out = &default_allocator(); });
  api.CreateAllocator = entry([](const OrtSession&, const OrtMemoryInfo& memory, OrtAllocator*& out) {
    require_cpu(memory);
    out = new HeapAllocator(memory);
  });
  api.ReleaseAllocator = [](OrtAllocator* allocator) {
    if (allocator != &default_allocator()) delete static_cast<HeapAllocator*>(allocator);
  };

  api.AllocatorAlloc =
      entry([](OrtAllocator& allocator, size_t size, void*& out) { out = allocate_bytes(allocator, size); });
  api.AllocatorFree = entry([](OrtAllocator& allocator, void* block) { allocator.Free(&allocator, block); });
  api.AllocatorGetInfo =
      entry([](const OrtAllocator& allocator, const OrtMemoryInfo*& out) { out = &memory_of(allocator); });
  api.AllocatorGetStats = [](const OrtAllocator* allocator, OrtKeyValuePairs** out) noexcept {
    constexpr std::uint32_t kFirstVersionWithStats = 23;
    if (allocator != nullptr && allocator->version >= kFirstVersionWithStats &&
        allocator->GetStats != nullptr) {
      return allocator->GetStats(allocator, out);
    }
    return default_allocator().GetStats(allocator, out);
  };
}

}  // namespace

HeapAllocator::HeapAllocator(OrtMemoryInfo info) : OrtAllocator{ORT_API_VERSION}, memory(std::move(info)) {
  Alloc = Reserve = heap_allocate;
  AllocOnStream = [](OrtAllocator* self, std::size_t size, OrtSyncStream*) {
    return heap_allocate(self, size);
  };
  Free = heap_free;
  Info = [](const OrtAllocator* self) { return &static_cast<const HeapAllocator*>(self)->memory; };
  GetStats = entry([](const OrtAllocator&, OrtKeyValuePairs*& out) { out = new OrtKeyValuePairs; });
}

HeapAllocator& default_allocator() {
  // Never destroyed, since a host may free its values during its exit.
  static auto* const allocator = new HeapAllocator({});
  return *allocator;
}

void require_cpu(const OrtMemoryInfo& memory) {
  if (memory.device != OrtMemoryInfoDeviceType_CPU &&
      memory.device_memory != OrtDeviceMemoryType_HOST_ACCESSIBLE) {
    fail(ORT_INVALID_ARGUMENT, "the memory is on device {:?}, but Sardonyx has only the CPU", memory.name);
  }
}

const OrtMemoryInfo& memory_of(const OrtAllocator& allocator) {
  return required(required(allocator.Info)(&allocator));
}

Free::Free(OrtAllocator& allocator)
    : allocator_(&required(allocator.Free) == heap_free ? &default_allocator() : &allocator) {}

void* allocate_bytes(OrtAllocator& allocator, std::size_t size) {
  if (size == 0) return nullptr;
  void* const block = required(allocator.Alloc)(&allocator, size);
  if (block == nullptr) fail(ORT_FAIL, "the allocator has no {} bytes", size);
  return block;
}

Allocated<char> allocate_text(OrtAllocator& allocator, std::string_view text) {
  Allocated<char> copy = allocate<char>(allocator, text.size() + 1);
  *std::ranges::copy(text, copy.get()).out = '\0';
  return copy;
}

void define_memory(OrtApi& api) {
  define_memory_info(api);
  define_allocators(api);
}

}  // namespace sardonyx::c_api
