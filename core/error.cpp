#include "core/error.h"

#include <new>
#include <stdexcept>

namespace sardonyx {

void throw_error(ErrorKind kind, fmt::string_view message, fmt::format_args args) {
  throw Error(kind, fmt::vformat(message, args));
}

void rethrow_in(std::string_view context, const Error& error) {
  fail(error.kind(), "{}: {}", context, error.what());
}

void rethrow_current_in(std::string_view context) {
  try {
    throw;
  } catch (const Error& error) {
    rethrow_in(context, error);
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::LimitExceeded, "{}: out of memory", context);
  } catch (const std::length_error&) {
    fail(ErrorKind::LimitExceeded, "{}: out of memory: a size is beyond the address space", context);
  }
}

}  // namespace sardonyx
