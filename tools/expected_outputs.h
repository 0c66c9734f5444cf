#pragma once

#include <string>
#include <vector>

#include "sardonyx/model.h"

namespace sardonyx::tools {

/// Reads another runtime's results, under the names of the outputs that they are for. Each argument is
/// NAME=FILE, a FILE for the next output that is left, or a folder of output_0.npy, output_1.pb and so on.
std::vector<NamedValue> read_expected_outputs(const Model& model, const std::vector<std::string>& arguments);

}  // namespace sardonyx::tools
