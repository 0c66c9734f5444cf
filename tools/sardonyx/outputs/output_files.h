#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/support/options.h"

namespace sardonyx::tools {

/// Writes all of the outputs or none, and returns the path of each. Files and the members of an archive are
/// numbered, because a name from a model must never decide a path.
std::vector<std::string> save_outputs(const Outputs& outputs, const Model& model,
                                      const std::filesystem::path& folder, FileFormat format);

}  // namespace sardonyx::tools
