#pragma once

#include "tools/sardonyx/running/reporter.h"
#include "tools/sardonyx/running/runner.h"

namespace sardonyx::tools {

/// Runs one set of inputs. A table whose results go into a table is run in batches of rows, where that is
/// sure to give the same results.
void run_once(const Options& options, Runner& runner, Reporter& reporter);

}  // namespace sardonyx::tools
