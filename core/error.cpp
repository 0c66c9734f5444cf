#include "core/error.h"

namespace sardonyx {

void throw_error(ErrorKind kind, fmt::string_view message, fmt::format_args args) {
  throw Error(kind, fmt::vformat(message, args));
}

void rethrow_in(std::string_view context, const Error& error) {
  fail(error.kind(), "{}: {}", context, error.what());
}

}  // namespace sardonyx
