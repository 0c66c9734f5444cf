#pragma once

#include <string>

namespace sardonyx::tools {

/// The version, and what this build has, as `--version` prints them.
std::string describe_build();

}  // namespace sardonyx::tools
