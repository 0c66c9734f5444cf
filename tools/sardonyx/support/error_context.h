#pragma once

#include <string_view>

#include "core/error.h"

namespace sardonyx::tools {

/// Calls `action`, and puts "context: " before the message of an `Error` from it.
template <class Action>
auto with_errors_in(std::string_view context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    rethrow_in(context, error);
  }
}

}  // namespace sardonyx::tools
