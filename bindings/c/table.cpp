#include "bindings/c/table.h"

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <utility>

#include "bindings/c/generated.h"

namespace sardonyx::c_api {
namespace {

const OrtApi& our_api() {
  static const Table<OrtApi> table = [] {
    Table<OrtApi> filled = unimplemented_table();
    for (const auto define :
         {define_statuses, define_memory, define_key_value_pairs, define_environment, define_providers,
          define_type_info, define_values, define_tensors, define_session_options, define_sessions,
          define_metadata, define_runs, define_io_binding}) {
      define(filled.api);
    }
    filled.api.GetBuildInfoString = [] {
      return "Sardonyx " SARDONYX_VERSION ", with the C API of ONNX Runtime " SARDONYX_HEADER_RELEASE;
    };
    return filled;
  }();
  return table.api;
}

const OrtApi* api_of_version(std::uint32_t version) noexcept {
  if (version >= 1 && version <= SARDONYX_NEWEST_API) return &our_api();
  // There is no status to say it with, and most callers crash on the null.
  std::fprintf(stderr, "Sardonyx serves versions 1 to %d of ONNX Runtime's C API, but %u was asked for\n",
               SARDONYX_NEWEST_API, version);
  return nullptr;
}

// Bindings refuse a library whose version is below their own.
constexpr OrtApiBase kBase{api_of_version, []() noexcept { return SARDONYX_NEWEST_RELEASE; }};

}  // namespace

std::string_view name_in_table(const void* function) {
#define SARDONYX_ROW(name) {offsetof(OrtApi, name), #name},
  static constexpr std::pair<std::size_t, std::string_view> kNames[] = {
      SARDONYX_ENTRIES_OrtApi(SARDONYX_ROW)};
  const auto* const table = reinterpret_cast<const char*>(&our_api());
  for (const auto& [offset, name] : kNames) {
    if (std::memcmp(table + offset, static_cast<const void*>(&function), sizeof function) == 0) return name;
  }
  return "Sardonyx";
}

}  // namespace sardonyx::c_api

extern "C" {

[[gnu::visibility("default")]] const OrtApiBase* sardonyx_api_base() noexcept {
  return &sardonyx::c_api::kBase;
}

[[gnu::visibility("default")]] OrtStatus* sardonyx_append_cpu(OrtSessionOptions* options,
                                                              int use_arena) noexcept {
  const OrtApi& api = sardonyx::c_api::our_api();
  return use_arena != 0 ? api.EnableCpuMemArena(options) : api.DisableCpuMemArena(options);
}
}

// A program asks for these two symbols in the version of the very release that it was linked with.
#define SARDONYX_EXPORT(version)                           \
  asm(".symver sardonyx_api_base, OrtGetApiBase" version); \
  asm(".symver sardonyx_append_cpu, OrtSessionOptionsAppendExecutionProvider_CPU" version);
SARDONYX_SYMBOL_VERSIONS(SARDONYX_EXPORT)
