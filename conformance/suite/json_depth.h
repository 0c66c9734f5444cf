#pragma once

#include <string_view>

namespace sardonyx::conformance {

/// Throws for JSON that is nested deeper than an object of tensors can be, before a parser spends memory on
/// it.
void require_shallow_json(std::string_view text);

}  // namespace sardonyx::conformance
