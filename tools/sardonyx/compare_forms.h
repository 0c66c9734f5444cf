#pragma once

#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/debugging/node_walk.h"

namespace sardonyx::tools {

/// `compare --against`.
ExitStatus compare_forms(const Options& options, const ModelRunner& runner);

}  // namespace sardonyx::tools
