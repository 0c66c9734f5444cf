#pragma once

#include <stdexcept>
#include <string>

#include "sardonyx/export.h"

namespace sardonyx {

enum class ErrorKind { InvalidModel, Unsupported, InvalidInput, LimitExceeded, Cancelled, Io };

/// The one exception that Sardonyx throws. Its message names the file, node or tensor, and the cause.
class SARDONYX_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace sardonyx
