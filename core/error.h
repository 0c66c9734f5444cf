// Throwing a formatted `Error`. Code says only what is wrong; callers that know the node or the file add it.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "sardonyx/error.h"

namespace sardonyx {

/// The message is made `printable`, and so is one line whatever the names in it hold.
[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view message, fmt::format_args args);

/// The same with an indented line for each item.
[[noreturn]] void fail_with_list(ErrorKind kind, std::string_view message,
                                 const std::vector<std::string>& items);

/// Throws `error` again as "context: message".
[[noreturn]] void rethrow_in(std::string_view context, const Error& error);
[[noreturn]] void rethrow_in(std::string_view context, const Error& error, ErrorKind kind);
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
