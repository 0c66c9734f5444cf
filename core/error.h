// Throwing a formatted `Error`. Code says only what is wrong; callers that know the node or the file add it.
#pragma once

#include <fmt/format.h>

#include <string_view>

#include "sardonyx/error.h"

namespace sardonyx {

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view message, fmt::format_args args);

/// Throws `error` again as "context: message".
[[noreturn]] void rethrow_in(std::string_view context, const Error& error);
/// The same for what the enclosing `catch` block caught. A failed allocation becomes an `Error` too.
[[noreturn]] void rethrow_current_in(std::string_view context);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw_error(kind, message.get(), fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void invalid_model(fmt::format_string<Args...> message, Args&&... args) {
  throw_error(ErrorKind::InvalidModel, message.get(), fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void invalid_input(fmt::format_string<Args...> message, Args&&... args) {
  throw_error(ErrorKind::InvalidInput, message.get(), fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> message, Args&&... args) {
  throw_error(ErrorKind::Unsupported, message.get(), fmt::make_format_args(args...));
}

}  // namespace sardonyx
