// The table of functions that is ONNX Runtime's C API. Each `define_` function fills the entries of one file.
#pragma once

#include <onnxruntime_c_api.h>

#include <cstddef>
#include <string_view>

namespace sardonyx::c_api {

/// A table with room for the entries that releases after our header have appended.
template <class Api>
struct Table {
  static constexpr std::size_t kKnown = sizeof(Api) / sizeof(void*);

  Api api;
  OrtStatus* (*later[64])();
};

/// A table in which every entry says that it is not implemented.
Table<OrtApi> unimplemented_table();

/// The header's name for the entry of our table that holds `function`.
std::string_view name_in_table(const void* function);

void define_statuses(OrtApi& api);
void define_memory(OrtApi& api);
void define_key_value_pairs(OrtApi& api);
void define_environment(OrtApi& api);
void define_providers(OrtApi& api);
void define_type_info(OrtApi& api);
void define_values(OrtApi& api);
void define_tensors(OrtApi& api);
void define_session_options(OrtApi& api);
void define_sessions(OrtApi& api);
void define_metadata(OrtApi& api);
void define_runs(OrtApi& api);
void define_io_binding(OrtApi& api);

}  // namespace sardonyx::c_api
