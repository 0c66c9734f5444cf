// There is one provider, on one device.
#include <algorithm>
#include <array>

#include "bindings/c/entry.h"
#include "bindings/c/environment.h"
#include "bindings/c/key_value_pairs.h"
#include "bindings/c/memory.h"
#include "bindings/c/table.h"

struct OrtHardwareDevice {};
struct OrtEpDevice {};

namespace sardonyx::c_api {
namespace {

constexpr OrtHardwareDevice kCpu;
constexpr OrtEpDevice kProviderOnCpu;
constexpr const OrtEpDevice* kProviderDevices[] = {&kProviderOnCpu};

template <class Device>
const OrtKeyValuePairs* no_pairs(const Device*) {
  static const auto* const empty = new OrtKeyValuePairs;
  return empty;
}

void define_devices(OrtApi& api) {
  api.GetEpDevices = entry([](const OrtEnv&, const OrtEpDevice* const*& out, size_t& count) {
    out = kProviderDevices;
    count = std::size(kProviderDevices);
  });
  api.EpDevice_EpName = [](const OrtEpDevice*) { return +kCpuProvider; };
  api.EpDevice_EpVendor = [](const OrtEpDevice*) { return "Sardonyx"; };
  api.EpDevice_EpMetadata = no_pairs;
  api.EpDevice_EpOptions = no_pairs;
  api.EpDevice_Device = [](const OrtEpDevice*) { return &kCpu; };
  api.EpDevice_MemoryInfo = [](const OrtEpDevice*,
                               OrtDeviceMemoryType type) noexcept -> const OrtMemoryInfo* {
    return type == OrtDeviceMemoryType_DEFAULT ? &default_allocator().memory : nullptr;
  };

  api.GetNumHardwareDevices = entry([](const OrtEnv&, size_t& count) { count = 1; });
  api.GetHardwareDevices = entry([](const OrtEnv&, const OrtHardwareDevice*& first, size_t capacity) {
    if (capacity == 0) fail(ORT_INVALID_ARGUMENT, "there is one device, and the array has no room for it");
    first = &kCpu;
  });
  api.HardwareDevice_Type = [](const OrtHardwareDevice*) { return OrtHardwareDeviceType_CPU; };
  api.HardwareDevice_Vendor = [](const OrtHardwareDevice*) { return ""; };
  api.HardwareDevice_VendorId = api.HardwareDevice_DeviceId = [](const OrtHardwareDevice*) { return 0U; };
  api.HardwareDevice_Metadata = no_pairs;
}

}  // namespace

void define_providers(OrtApi& api) {
  define_devices(api);
  api.GetAvailableProviders = entry([](char**& out, int& count) {
    std::array names{allocate_text(default_allocator(), kCpuProvider)};
    out = hand_over<char>(default_allocator(), names);
    count = static_cast<int>(names.size());
  });
  api.ReleaseAvailableProviders = entry([](char** names, int count) {
    if (names == nullptr) return;
    const Free free(default_allocator());
    std::for_each_n(names, std::max(count, 0), free);
    free(static_cast<void*>(names));
  });

  // A program that is refused a provider carries on with the CPU, as it does on ONNX Runtime's build for
  // that.
  api.SessionOptionsAppendExecutionProvider =
      entry([](OrtSessionOptions&, std::string_view name, const char* const*, const char* const*, size_t) {
        if (name == "CPU" || name == kCpuProvider) return;
        fail(ORT_INVALID_ARGUMENT, "there is no provider {:?}: Sardonyx has only {}", name, kCpuProvider);
      });
  api.SessionOptionsAppendExecutionProvider_V2 = no_effect;
  api.SessionOptionsSetEpSelectionPolicy = no_effect;
  api.SetEpDynamicOptions = no_effect;
}

}  // namespace sardonyx::c_api
