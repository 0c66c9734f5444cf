#pragma once

#include <filesystem>

#include "sardonyx/value.h"

namespace sardonyx::tools {

/// Reads a .npy or .pb file for an input. A tensor of another element type is converted if that loses nothing
/// but a float's rounding: float64 for float32 and 3.0 for int64 are, 2.5 for int64 and 300 for uint8 are
/// not.
Value read_input_file(const std::filesystem::path& path, const ValueInfo& input);

}  // namespace sardonyx::tools
