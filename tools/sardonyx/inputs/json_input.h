// JSON as an input: nested lists such as [[1, 2], [3, 4]], or an object that has them under the inputs'
// names.
#pragma once

#include <string_view>
#include <vector>

#include "tools/sardonyx/inputs/input_file.h"

namespace sardonyx::tools {

/// A number may be in quotes, as "nan" and "inf" are. Python's bare NaN and Infinity are read too.
std::vector<InputData> open_json(std::string_view text);

}  // namespace sardonyx::tools
