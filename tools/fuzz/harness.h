// What the libFuzzer targets share. An `Error` is the right answer to a bad input. A crash, a sanitizer's
// report, another exception, a hang or a huge allocation is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "sardonyx/value_info.h"

namespace sardonyx::fuzz {

/// Each target defines this.
void try_input(std::string_view bytes);

/// Returns whether `action` succeeded.
bool attempt(FunctionRef<void()> action);

/// A file in memory with this content, until the next call.
std::filesystem::path as_file(std::string_view bytes);

/// One of some typical inputs of a model. The size of the bytes decides, so that they stay a plain file.
const ValueInfo& input_for(std::string_view bytes);

}  // namespace sardonyx::fuzz
