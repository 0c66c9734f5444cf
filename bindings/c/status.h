#pragma once

#include <fmt/format.h>
#include <onnxruntime_c_api.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace sardonyx::c_api {

/// An exception that becomes a status with this code where it reaches the caller.
class Failure : public std::runtime_error {
 public:
  Failure(OrtErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  OrtErrorCode code() const noexcept { return code_; }

 private:
  OrtErrorCode code_;
};

[[noreturn]] void throw_failure(OrtErrorCode code, fmt::string_view message, fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(OrtErrorCode code, fmt::format_string<Arguments&...> message,
                       Arguments&&... arguments) {
  throw_failure(code, message.get(), fmt::make_format_args(arguments...));
}

OrtStatus* status_of(OrtErrorCode code, const char* message) noexcept;

/// The status for the exception that is being handled. `function` is the entry of the table that met it.
OrtStatus* current_status(const void* function) noexcept;

}  // namespace sardonyx::c_api
