#pragma once

#include <vector>

#include "sardonyx/program.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

/// The steps of a session's second run, in Chrome's trace format, which Perfetto opens.
Json chrome_trace(const Program& program, const std::vector<NamedValue>& inputs, std::size_t max_memory);

}  // namespace sardonyx::tools
