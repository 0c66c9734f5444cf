#include "core/error.h"

#include <new>
#include <stdexcept>

#include "core/printable.h"

namespace sardonyx {

void throw_error(ErrorKind kind, fmt::string_view message, fmt::format_args args) {
  throw Error(kind, printable(fmt::vformat(message, args)));
}

void fail_with_list(ErrorKind kind, std::string_view message, const std::vector<std::string>& items) {
  std::string text = printable(message);
  for (const std::string& item : items) text += "\n  " + printable(item);
  throw Error(kind, text);
}

void rethrow_in(std::string_view context, const Error& error) { rethrow_in(context, error, error.kind()); }

void rethrow_in(std::string_view context, const Error& error, ErrorKind kind) {
  throw Error(kind, fmt::format("{}: {}", printable(context), error.what()));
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
