#pragma once

#include <filesystem>

#include "tools/comparison.h"

namespace sardonyx::tools {

/// Throws unless there is nothing at the path, or an empty folder.
void require_vacant(const std::filesystem::path& folder);

/// Writes the step in ONNX's test-data layout, with the reference's results as the expected ones and the
/// comparison's tolerance in data.json. The folder appears whole or not at all.
void save_case(const FaultyStep& fault, const std::filesystem::path& folder);

}  // namespace sardonyx::tools
