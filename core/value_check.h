#pragma once

#include <optional>
#include <string>

#include "sardonyx/value.h"

namespace sardonyx {

/// The structs of the API let a caller build values that no kernel should have to expect. For such a one,
/// this completes the sentence "the value is ...".
std::optional<std::string> find_flaw(const Value& value);

}  // namespace sardonyx
