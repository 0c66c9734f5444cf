// What an entry does unless another file defines it.
#include <algorithm>
#include <type_traits>

#include "bindings/c/generated.h"
#include "bindings/c/status.h"
#include "bindings/c/table.h"

namespace sardonyx::c_api {
namespace {

template <std::size_t Size>
struct Name {
  constexpr Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size];
};

[[gnu::noinline]] OrtStatus* not_implemented(const char* name) noexcept {
  char message[200] = {};
  fmt::format_to_n(message, sizeof message - 1, "{} is not implemented by Sardonyx", name);
  return status_of(ORT_NOT_IMPLEMENTED, message);
}

/// An entry that returns no status can only be given an object that we never make, so it does nothing.
template <Name EntryName, class Result, class... Parameters>
Result unimplemented(Parameters...) noexcept {
  if constexpr (std::is_same_v<Result, OrtStatus*>) {
    return not_implemented(EntryName.text);
  } else {
    return Result();
  }
}

template <class Api>
Table<Api> with_later_entries(const Api& api) {
  Table<Api> table{.api = api};
  std::ranges::fill(
      table.later, +[] { return not_implemented("A function of a release after " SARDONYX_HEADER_RELEASE); });
  return table;
}

// An entry that is missing from the list would be null.
#define SARDONYX_COUNT(name) +1  // NOLINT(bugprone-macro-parentheses)
#define SARDONYX_FIELD(name) .name = unimplemented<#name>,
#define SARDONYX_TABLE(Api)                                                      \
  [] {                                                                           \
    static_assert(SARDONYX_ENTRIES_##Api(SARDONYX_COUNT) == Table<Api>::kKnown); \
    return with_later_entries<Api>({SARDONYX_ENTRIES_##Api(SARDONYX_FIELD)});    \
  }

template <auto MakeTable>
const auto* lasting_api() noexcept {
  static const auto table = MakeTable();
  return &table.api;
}

}  // namespace

Table<OrtApi> unimplemented_table() {
  Table<OrtApi> table = SARDONYX_TABLE(OrtApi)();
  // Some bindings read these tables as they start, whether or not they will call them.
  table.api.GetModelEditorApi = lasting_api<SARDONYX_TABLE(OrtModelEditorApi)>;
  table.api.GetCompileApi = lasting_api<SARDONYX_TABLE(OrtCompileApi)>;
  table.api.GetInteropApi = lasting_api<SARDONYX_TABLE(OrtInteropApi)>;
  table.api.GetEpApi = lasting_api<SARDONYX_TABLE(OrtEpApi)>;

  // This later entry looks a function up by its name, so a status would be taken for that function.
  constexpr std::size_t kGetExperimentalFunction = 422;
  if constexpr (kGetExperimentalFunction >= Table<OrtApi>::kKnown) {
    table.later[kGetExperimentalFunction - Table<OrtApi>::kKnown] = []() -> OrtStatus* { return nullptr; };
  }
  return table;
}

}  // namespace sardonyx::c_api
