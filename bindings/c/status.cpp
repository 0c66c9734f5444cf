#include "bindings/c/status.h"

#include <new>

#include "bindings/c/table.h"
#include "sardonyx/error.h"

struct OrtStatus {
  OrtErrorCode code;
  std::string message;
};

namespace sardonyx::c_api {
namespace {

// A null status would mean success, so one is kept for when no other can be made.
OrtStatus* const kOutOfMemory = new OrtStatus{ORT_FAIL, "out of memory"};

struct Cause {
  ErrorKind kind;
  std::string_view phrase;
  OrtErrorCode code;
};

// ONNX Runtime's codes tell more causes apart than `ErrorKind` does. The first row that fits counts.
constexpr Cause kCauses[] = {
    {ErrorKind::InvalidModel, "not an ONNX model", ORT_INVALID_PROTOBUF},
    {ErrorKind::InvalidModel, "the file is empty", ORT_INVALID_ARGUMENT},
    {ErrorKind::InvalidModel, "is not an input, an initializer or", ORT_INVALID_ARGUMENT},
    {ErrorKind::InvalidModel, "", ORT_INVALID_GRAPH},
    {ErrorKind::InvalidInput, "its buffer", ORT_INVALID_ARGUMENT},
    {ErrorKind::InvalidInput, "): index ", ORT_INVALID_ARGUMENT},
    {ErrorKind::InvalidInput, ": node ", ORT_FAIL},
    {ErrorKind::InvalidInput, "\" is missing", ORT_FAIL},
    {ErrorKind::InvalidInput, "", ORT_INVALID_ARGUMENT},
    {ErrorKind::Unsupported, "", ORT_NOT_IMPLEMENTED},
};

OrtErrorCode code_of(const Error& error) {
  const std::string_view message = error.what();
  for (const auto& [kind, phrase, code] : kCauses) {
    if (kind == error.kind() && message.find(phrase) != std::string_view::npos) return code;
  }
  return ORT_FAIL;
}

OrtStatus describe_current_exception() {
  try {
    throw;
  } catch (const Failure& failure) {
    return {failure.code(), failure.what()};
  } catch (const Error& error) {
    return {code_of(error), error.what()};
  } catch (const std::bad_alloc&) {
    return *kOutOfMemory;
  } catch (const std::exception& exception) {
    return {ORT_RUNTIME_EXCEPTION, exception.what()};
  } catch (...) {
    return {ORT_RUNTIME_EXCEPTION, "a callback threw an exception"};
  }
}

}  // namespace

void throw_failure(OrtErrorCode code, fmt::string_view message, fmt::format_args arguments) {
  throw Failure(code, fmt::vformat(message, arguments));
}

OrtStatus* status_of(OrtErrorCode code, const char* message) noexcept {
  try {
    return new OrtStatus{code, message != nullptr ? message : ""};
  } catch (...) {
    return kOutOfMemory;
  }
}

OrtStatus* current_status(const void* function) noexcept {
  try {
    const auto [code, message] = describe_current_exception();
    return new OrtStatus{code, fmt::format("{}: {}", name_in_table(function), message)};
  } catch (...) {
    return kOutOfMemory;
  }
}

void define_statuses(OrtApi& api) {
  api.CreateStatus = status_of;
  api.GetErrorCode = [](const OrtStatus* status) noexcept {
    return status != nullptr ? status->code : ORT_OK;
  };
  api.GetErrorMessage = [](const OrtStatus* status) noexcept {
    return status != nullptr ? status->message.c_str() : "";
  };
  api.ReleaseStatus = [](OrtStatus* status) noexcept {
    if (status != kOutOfMemory) delete status;
  };
}

}  // namespace sardonyx::c_api
