#pragma once

#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/debugging/node_walk.h"

namespace sardonyx::tools {

/// The `compare` command for any backend. With an empty `reference`, only `--expect` is checked.
ExitStatus compare_runners(const Options& options, const ModelRunner& backend, const ModelRunner& reference);

}  // namespace sardonyx::tools
