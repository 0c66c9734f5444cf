#pragma once

#include <cstdint>

#include "tools/sardonyx/running/reporter.h"
#include "tools/sardonyx/running/runner.h"

namespace sardonyx::tools {

/// Runs each file, as many at a time as `--batch` allows and as is sure to give the same results. One that
/// cannot be run is reported, and does not stop the rest. Returns the number of those.
std::int64_t run_each(const ManyFiles& many, const Options& options, Runner& runner, Reporter& reporter);

}  // namespace sardonyx::tools
