#pragma once

#include <filesystem>
#include <vector>

#include "sardonyx/model.h"

namespace sardonyx::tools {

/// One set of inputs for each folder in `folder`, read from its files input_0, input_1, ... (.npy or .pb).
/// Throws unless there are at least two.
std::vector<std::vector<NamedValue>> read_input_stream(const Model& model,
                                                       const std::filesystem::path& folder);

}  // namespace sardonyx::tools
